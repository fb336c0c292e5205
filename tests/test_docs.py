"""The manual's links and paths lead somewhere, and its guides stay short and free of measurements."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted(page for pattern in ("*.md", "docs/**/*.md", "tables/*.md") for page in ROOT.glob(pattern))
GUIDES = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/*.md"))]
FOLDERS = ("edge", "firmware_io", "systemd", "tables", "tests")
MAX_GUIDE_WORDS = 7000


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not anchor or not target.exists():
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_no_link_leads_nowhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_links_to_every_page():
    readme = prose(ROOT / "README.md")
    names = [page.relative_to(ROOT).as_posix() for page in PAGES if page != ROOT / "README.md"]
    assert [name for name in names if f"]({name})" not in readme] == []


def _is_package(module_path):
    return ((ROOT / module_path).with_suffix("") / "__main__.py").exists()


def test_the_files_and_modules_that_the_manual_names_exist():
    text, folders = "".join(page.read_text("utf-8") for page in PAGES), "|".join(FOLDERS)
    paths = re.findall(rf"`((?:docs|{folders})/[\w./-]*)`", text)
    paths += [module.replace(".", "/") + ".py" for module in re.findall(rf"python -m ((?:{folders})\.[\w.]+)", text)]
    assert paths and [path for path in paths if not (ROOT / path).exists() and not _is_package(path)] == []


def test_the_pages_that_other_files_name_exist():
    files = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*")]
    text = "".join(path.read_text("utf-8") for path in files if path.suffix in (".py", ".toml", ".sh", ".html"))
    pages = set(re.findall(r"docs/[\w/-]+\.md", text))
    assert pages and [page for page in pages if not (ROOT / page).exists()] == []


def test_the_guides_are_short():
    assert sum(len(page.read_text("utf-8").split()) for page in GUIDES) < MAX_GUIDE_WORDS


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_names_no_processor_or_benchmark(page):
    names = r"[Bb]enchmark|\b(?:AMD|EPYC|Zen|Intel|Xeon|ARM|Cortex|NEON|AVX|x86|aarch64|qemu)"
    assert re.findall(names, page.read_text("utf-8")) == []
