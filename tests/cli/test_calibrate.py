from edge.cli import main


def test_the_result_cannot_overwrite_a_picture(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pictures = "--moved a.png b.png --raised c.png --raised-mm 50 --white d.png"
    assert main(f"calibrate camera {pictures} --out d.png".split()) == 2
    assert "d.png: the name must end in .json" in capsys.readouterr().err
