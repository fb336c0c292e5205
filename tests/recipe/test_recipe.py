import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.board import Defect
from edge.cutting.optimiser import plan
from edge.errors import InputError
from edge.files.shipped import TABLES
from edge.recipe import SHIPPED, load_recipe

SOFTWOOD = (SHIPPED / "softwood.toml").read_text()
HEAD = 'format = 1\nextends = "softwood"\n'


def saved(folder, text, name="mill.toml", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return folder / name


@pytest.mark.parametrize("name", [path.stem for path in SHIPPED.glob("*.toml")])
def test_every_shipped_recipe_loads_by_name(name):
    recipe = load_recipe(name)
    assert recipe.name == name and recipe.detect


def test_notepads_way_of_saving_changes_nothing(tmp_path):
    text = "# Sågverket\r\n" + SOFTWOOD.replace("\n", "\r\n")
    assert load_recipe(saved(tmp_path, text, encoding="utf-8-sig")).version == load_recipe("softwood").version
    for encoding in ("utf-16", "cp1252"):
        with pytest.raises(InputError, match=r"mill\.toml: not UTF-8 text; save it again"):
            load_recipe(saved(tmp_path, text, encoding=encoding))


def test_extending_changes_only_what_is_named(tmp_path):
    saved(tmp_path, HEAD + "grades.B = 110\nlimits.crack.max.A = 2", "dry.toml")
    saved(tmp_path, 'format = 1\nextends = "dry.toml"\nwithout = ["limits.pith", "detect.pith"]')
    recipe, softwood = load_recipe("mill.toml", tmp_path), load_recipe("softwood")
    assert list(recipe.grades.items()) == [("A", 140), ("B", 110), ("C", 70), ("D", 45)]
    assert recipe.limits["crack"].max == {"A": 2, "B": 15, "C": 40}
    assert softwood.detect.keys() - recipe.detect.keys() == softwood.limits.keys() - recipe.limits.keys() == {"pith"}


@pytest.mark.parametrize(("line", "cause"), [("a = 30", "only in case"), ("A1 = 120", "nothing limits 'A1'")])
def test_a_misspelt_grade_does_not_become_one_that_passes_any_wood(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        load_recipe(saved(tmp_path, f"{HEAD}[grades]\n{line}"))
    assert "chips" in load_recipe(saved(tmp_path, HEAD + "[grades]\nchips = 5")).grades


def test_the_version_follows_settings_tables_and_saw(tmp_path):
    softwood, path = load_recipe("softwood"), saved(tmp_path, HEAD)
    assert load_recipe(path).version == softwood.version
    table = softwood.detect["sound_knot"].tables()[0]
    (tmp_path / table).write_bytes((TABLES / table).read_bytes() + b"\0")
    recipes = (
        softwood,
        softwood.with_saw("multisaw"),
        load_recipe(path),
        load_recipe(saved(tmp_path, HEAD + "margin_mm = 1")),
    )
    assert len({recipe.version for recipe in recipes}) == 4


def test_a_kind_of_the_mills_own_can_be_limited(tmp_path):
    text = HEAD + 'unchecked = ["bark"]\nlimits.bark = { measure = "length_mm", max = { A = 30 } }'
    recipe = load_recipe(saved(tmp_path, text))
    (piece,) = plan([Defect("bark", (0, 900, 5, 940), 200, 1)], 1820, 150, recipe).pieces
    assert (piece.grade, piece.held_back_by[0].limit, recipe.unchecked[0]) == ("B", "bark", "bark")


def test_the_inherited_limit_on_blemishes_follows_a_recipes_own_grades(tmp_path):
    names = [name for name in load_recipe("softwood").limits if name != "blemish"]
    text = HEAD + 'without = ["grades"]\ngrades = { "U/S" = 200, A = 140, B = 100, C = 70, D = 45 }\n'
    text += "".join(f'limits.{name}.max."U/S" = 0\n' for name in names)
    assert load_recipe(saved(tmp_path, text)).limits["blemish"].max == {"U/S": 10, "A": 10, "B": 10, "C": 25}
    text = HEAD + f"without = {['grades', *(f'limits.{name}' for name in names)]}\ngrades = {{ GOOD = 9, REST = 1 }}\n"
    text += 'limits.crack = { measure = "length_mm", max = { GOOD = 0 } }'
    assert load_recipe(saved(tmp_path, text)).limits["blemish"].max == {"GOOD": 10}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs the line `format = 1`"),
        ("format = 2", "has format 2"),
        ("format = 1", "missing key `grades`"),
        (HEAD + "grades.A = 140,5", "line 3.*decimal point"),
        (HEAD + 'grades.A = "140"', "grades.A: Expected `float`"),
        (HEAD + "grades.A = nan", "grades.A: Expected `float` >= 0"),
        (HEAD + 'grades."A*1" = 5', "must be 1 to 12 of"),
        (HEAD + 'price_per = "m3"\ngrades = { A = 420, B = 300 }', "give a price for C, D too"),
        (HEAD + "saw.kerf = 3", "saw: unknown key `kerf`"),
        (HEAD + "saw.end_trim_mm = 1", "first cut would lie off the board"),
        (HEAD + 'saw.kind = "multisaw"\nlengths.min_mm = 1810', "fits between saws"),
        (HEAD + 'saw.kind = "bandsaw"', "saw.kind: Invalid value 'bandsaw'"),
        (HEAD + 'prices = [{ grade = "A", per_m = 1, length_mm = [2050, 2050] }]', r"prices\[0\].*A can never apply"),
        (HEAD + 'prices = [{ grade = "A", per_m = 1 }, { grade = "A", per_m = 2 }]', r"prices\[1\] covers all"),
        (HEAD + 'prices = [{ grade = "A", per_m = 1, per_m3 = 2 }]', "give one of per_m, per_m3 and per_piece"),
        (HEAD + "sizes.width_mm = [100]\nbins = [{ bin = 1, width_mm = [120, 130] }]", "bin 1 can never apply"),
        (HEAD + 'bins = [{ bin = 1, grade = "E" }]', "bins: there is no grade 'E'"),
        (HEAD + "limits.crack.by_size = [{ max = { D = 50 } }]", "by_size names 'D', so `max` must"),
        (HEAD + "limits.crack.by_size = [{ width_mm = [0, 90], max = { A = 50 } }]", "may not allow more"),
        (HEAD + "limits.crack.near_ends_mm = 100", "does not go with length_percent"),
        (HEAD + "limits.knots.max_width_percent.A = 5", "needs a measure in millimetres"),
        (HEAD + "lengths.min_mm = 6000", "lengths: min_mm 6000 is more than max_mm"),
        (HEAD + "limits.crack.max.A = 20", "limits.crack: a grade may not allow more"),
        (HEAD + "limits.crack.max.D = 120", "limits.crack: max is a percentage"),
        (HEAD + "limits.crack.max.E = 50", "limits.crack: there is no grade 'E'"),
        (HEAD + 'limits.crack.measure = "size"', "limits.crack.measure: Invalid enum value 'size'"),
        (HEAD + 'limits.knots.kinds = ["deadknot"]', "limits.knots: nothing looks for 'deadknot'"),
        (HEAD + 'without = ["detect.crack"]', "limits.crack: nothing looks for 'crack'"),
        (HEAD + 'without = ["detect.cracks"]', "nothing named 'detect.cracks'"),
        (HEAD + 'detect.crack.detector = "magic"', "detect.crack.detector: Invalid value 'magic'"),
        (HEAD + 'detect."a b" = { detector = "cells" }', "detect: 'a b' must be"),
        (HEAD + 'detect.bark = { detector = "cells", network = "gone.net" }', "gone.net: No such file"),
        (HEAD + 'prices = [{ grade = "A", per_m = 1, length_mm = [9, 1] }]', r"prices\[0\]: a range is"),
        ('format = 1\nextends = "mill.toml"', "in a circle"),
        ('format = 1\nextends = "sofwood"', "extends: .*the shipped recipes are"),
        pytest.param("format = 1\na = " + "[\n" * 50_000, "nested", id="deep arrays"),
        pytest.param("format = 1\n" + "a." * 50_000 + "a = 1", "over 1000 characters", id="deep keys"),
        pytest.param("#\n" * 600_000, "larger than the limit", id="large"),
    ],
)
def test_a_mistake_gets_one_line_with_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"mill\.toml: .*{message}") as error:
        load_recipe(saved(tmp_path, text))
    assert "\n" not in str(error.value)


@given(
    key=st.sampled_from(
        [
            "extends",
            "without",
            "grades",
            "limits",
            "limits.crack",
            "limits.crack.max",
            "detect",
            "detect.crack",
            "saw.pitch_mm",
            "saw.fence_mm",
            "lengths.step_mm",
            "prices",
            "unchecked",
            "margin_mm",
            "grades.A",
            "grades.E",
            "saw",
            "saw.kind",
            "max_pieces",
            "separate_grades",
            "bins",
            "limits.crack.clear_of_cut_mm",
            "limits.knots.near_ends_mm",
        ]
    ),
    value=st.sampled_from(
        ["0", "-1", "7", "inf", "1e400", "9" * 30, '""', '"."', '"\\u0000"', "[]", "[1, 2]", "{}", "true"]
    ),
)
def test_any_value_is_refused_by_name_or_can_be_cut_by(tmp_path_factory, key, value):
    head = "format = 1\n" if key == "extends" else HEAD
    try:
        recipe = load_recipe(saved(tmp_path_factory.getbasetemp(), f"{head}{key} = {value}"))
    except InputError as error:
        assert "mill.toml" in str(error)
    else:
        assert sum(plan([], 4000, 150, recipe).waste_mm.values()) >= 20
