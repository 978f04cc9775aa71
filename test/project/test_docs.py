"""The docs' Python examples run, their links lead somewhere, and every public name is in them."""

import re
from pathlib import Path

import pytest

import velocity_kinematics

ROOT = Path(__file__).resolve().parents[2]
PAGES = {page: page.read_text("utf-8") for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page):
    return [code for language, code in FENCED.findall(PAGES[page]) if language == "python"]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_a_pages_examples_run_and_print_what_their_comments_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(examples(page))
    exec(compile(code, page.name, "exec"), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / path).resolve() if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_script_on_the_page_about_routes_is_the_example():
    (shown,) = (
        code for language, code in FENCED.findall(PAGES[ROOT / "docs/jobs/routes.md"]) if language == "py"
    )
    assert (ROOT / "examples/pick_and_place.py").read_text("utf-8").endswith(shown)


def test_every_picture_is_shown():
    text = "".join(PAGES.values())
    assert [each.name for each in ROOT.glob("docs/images/*") if f"images/{each.name})" not in text] == []


def test_the_manuals_index_lists_every_page():
    index = ROOT / "docs/README.md"
    pages = [page.relative_to(index.parent) for page in index.parent.rglob("*.md") if page != index]
    assert [page for page in pages if f"({page})" not in PAGES[index]] == []


def test_every_public_name_is_in_the_librarys_index():
    index = PAGES[ROOT / "docs/reference/library.md"]
    assert [name for name in velocity_kinematics.__all__ if not re.search(f"`{name}[`(]", index)] == []
