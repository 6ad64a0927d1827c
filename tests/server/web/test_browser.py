"""The demo, in Chromium."""

import pytest
from playwright.sync_api import expect

from oncall_env.agents.expert import expert
from oncall_env.agents.verbs import write_action
from oncall_env.common.protocol import Setup
from oncall_env.evaluation.runner import Runner
from tests.browsing import MARKUP


@pytest.fixture
def visit(open_page, server_url):
    def visit(query="", width=1280):
        page = open_page(server_url, query, width)
        expect(page.locator("#screen")).to_contain_text("steps left")
        return page

    return visit


def experts(task_id, seed=0):
    return Runner("expert", expert).run(Setup(task_id=task_id, seed=seed, difficulty=1))


def type_in(page, *lines):
    """One click, and no waiting: the focus must stay, and the lines must keep their order."""
    page.get_by_label("Command").click()
    for line in lines:
        page.keyboard.insert_text(line)
        page.keyboard.press("Enter")


def choose(page, label, option):
    page.get_by_label(label).first.fill(option)
    page.get_by_role("option", name=option).first.click()


def press(page, name):
    page.get_by_role("button", name=name).click()


def test_a_cascade_is_solved_by_typing(visit):
    page, lines = visit(), [write_action(step.action) for step in experts("cascade", 3).steps]
    choose(page, "Task", "cascade")
    page.get_by_label("Seed").first.fill("3")
    press(page, "Page me")
    expect(page.locator("#page")).to_contain_text("(seed 3)")
    expect(page.locator(".graph")).to_have_count(0)
    page.get_by_label("Show hints").check()
    expect(page.locator("[data-service=postgresql]")).to_have_class("down")
    type_in(page, *lines)
    expect(page.locator("#debrief")).to_contain_text("Solved: score 1.00")
    expect(page.locator("#debrief")).to_contain_text("What was wrong: cascade")
    expect(page.locator(".path summary")).to_have_text(lines * 2)
    expect(page.locator("[data-service=postgresql]")).to_have_class("well")
    for key, line in [("ArrowUp", lines[-1]), ("ArrowUp", lines[-2]), ("ArrowDown", lines[-1])]:
        page.keyboard.press(key)
        expect(page.get_by_label("Command")).to_have_value(line)


def test_a_false_alarm_is_left_alone_on_a_phone(visit):
    page, looks = visit("?task=false_alarm&seed=0", width=390), experts("false_alarm").steps[:-2]
    type_in(page, *(step.action.command for step in looks))
    expect(page.locator("#screen .exchange")).to_have_count(len(looks))
    press(page, "▶ Watch a false alarm")
    expect(page.locator("#right .badge")).to_contain_text("Not solved")
    expect(page.locator("#left .badge")).to_contain_text("Solved")
    page.get_by_role("tab", name="Play").click()
    page.get_by_role("button", name="False alarm", exact=True).click()
    expect(page.locator("#debrief h2")).to_contain_text("Solved")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_easy_is_solved_with_the_forms(visit):
    page, (*reads, diagnosis, fix) = visit("?task=easy&seed=0"), [s.action for s in experts("easy").steps]
    for count, read in enumerate(reads, start=1):
        choose(page, "Log of", read.service_name)
        press(page, "Read log")
        expect(page.locator("#screen .exchange")).to_have_count(count)
    choose(page, "At fault", diagnosis.root_cause_service)
    choose(page, "Error type", diagnosis.error_type)
    press(page, "Diagnose")
    expect(page.locator("#screen")).to_contain_text("Diagnosis recorded")
    page.get_by_label("Your fix").fill(fix.fix_action)
    press(page, "Suggest")
    expect(page.locator("#debrief h2")).to_have_text("Solved: score 1.00")


def test_a_link_gives_a_second_visitor_the_same_incident_in_a_world_of_their_own(visit):
    first = visit()
    link = first.get_by_role("link", name="Link to this incident").get_attribute("href")
    assert first.url.endswith(link)
    second = visit(link)
    expect(second.locator("#page")).to_have_text(first.locator("#page").text_content())
    for page, name in [(first, "one"), (second, "two")]:
        type_in(page, f"mkdir -p /dev/shm/mine; touch /dev/shm/mine/{name}")
    for page, name in [(first, "one"), (second, "two")]:
        type_in(page, "ls /dev/shm/mine")
        expect(page.locator(".exchange .output")).to_have_text([name])


def test_the_prompt_is_ready_at_once_and_help_and_clear_are_free(visit):
    page = visit()
    expect(page.get_by_label("Command")).to_be_focused()
    expect(page.get_by_label("Command")).to_be_in_viewport()
    type_in(page, "echo one", "clear", "echo two", "help")
    expect(page.locator(".typed")).to_have_text(["echo two"])
    expect(page.locator(".steps-left")).to_have_text("28 steps left")
    expect(page.locator(".help")).to_be_visible()
    type_in(page, "x" * 70_000)
    expect(page.locator(".note")).to_contain_text("at most 65536")


def test_after_a_break_in_the_network_the_same_incident_starts_again(browser, server_url):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(server_url)
        alert = page.locator("#page .alert").text_content()
        context.set_offline(True)
        with page.expect_event("requestfailed"):
            type_in(page, "echo lost")
        with page.expect_event("load"):
            context.set_offline(False)
        expect(page.locator("#page .alert")).to_have_text(alert)
        type_in(page, "echo back")
        expect(page.locator(".exchange .output")).to_have_text(["back"])


def test_markup_in_a_link_a_command_or_a_log_stays_text(visit):
    page = visit("?task=false_alarm&seed=<img src=x>")
    expect(page.get_by_text("A seed is a whole number")).to_be_visible()
    write = f"echo '{MARKUP}' >> /var/log/syslog"
    type_in(page, "finish", write, "grep script /var/log/syslog", f"finish escalate {MARKUP}")
    expect(page.locator(".path summary").nth(2)).to_have_text(f"finish escalate {MARKUP}")
    expect(page.locator(".typed").first).to_have_text(write)
    expect(page.locator(".exchange .output").first).to_contain_text(MARKUP)
    expect(page.locator(".screen, .path").locator("script, img, strong, a")).to_have_count(0)


def test_an_episode_file_is_stepped_through_however_it_was_saved(visit, tmp_path):
    marked = experts("cascade").model_copy(update={"agent": MARKUP})
    lines = [b"\xef\xbb\xbf" + experts("easy").line(), b"\n", marked.line(), b'{"torn']
    (tmp_path / "episodes.jsonl").write_bytes(b"".join(lines).replace(b"\n", b"\r\n"))
    page = visit()
    page.get_by_role("tab", name="Results").click()
    expect(page.locator("#results")).to_contain_text("the other valid repair")
    page.locator("input[type=file]").set_input_files(tmp_path / "episodes.jsonl")
    expect(page.locator("#opener .problem")).to_contain_text("The first is line 4")
    page.get_by_label("Episode", exact=True).select_option(index=1)
    expect(page.locator("#episode .bar")).to_have_text(MARKUP)
    press(page, "Next")
    shown = [write_action(step.action) for step in marked.steps[:2]]
    expect(page.locator("#episode .typed:visible")).to_have_text(shown)
