"""Jobs that users finish in a real browser, losing no work and doing nothing twice."""

import io
import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tests import support
from tests.support import as_csv, kaggle_history, public_aucs, solution_of
from tests.tasks import mixed_table, upload_split
from tests.web.acting import answer, as_upload, click, download, go_to
from tests.web.pages import SECTIONS

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 700}


def hosted(service, **rules):
    api = service.competition("rmse", public_fraction=1, **rules)
    api.upload(test={"id": [1, 2], "a": [1, 2]}, solution={"id": [1, 2], "target": [0.0, 1.0]})
    return api, api.team("Owls")


def off_by(error):
    return as_csv({"id": [1, 2], "target": [error, 1 + error]})


def test_finals_are_ticked_across_pages_and_stay_ticked(new_page, service):
    api, team = hosted(service)
    ids = [team.submit(off_by(at), description=f"Try {at}").json()["id"] for at in range(55)]
    page = new_page(team.token, viewport=PHONE)
    page.goto(f"/c/{api.slug}/finals")
    page.get_by_label(f"Select #{ids[5]}", exact=True).check()
    click(page, "Next", "link")
    expect(page.get_by_label("Pages")).to_contain_text("51 to 55 of 55")
    page.get_by_label(f"Select #{ids[53]}", exact=True).press("Space")
    page.get_by_role("button", name="Save the finals").press("Enter")
    expect(page.get_by_role("status")).to_have_text(f"Your finals are #{ids[5]}, #{ids[53]}.")

    click(page, "Previous", "link")
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
    for each in (ids[5], ids[53]):
        page.get_by_label(f"Select #{each}", exact=True).uncheck()
    asked = answer(page, yes=False)
    click(page, "Save the finals")
    assert "Drop your chosen finals" in asked[0]
    page.goto(f"/c/{api.slug}/submissions/{ids[5]}")
    asked = answer(page, yes=False)
    click(page, "Delete")
    assert "one of the finals" in asked[0]
    assert team.get("finals")["chosen"] == [ids[5], ids[53]]

    go_to(page, "Submissions")
    page.get_by_label("Search").fill("try 5")
    page.get_by_label("Order").select_option("public_score")
    click(page, "Show")
    expect(page.get_by_label("Pages")).to_contain_text("10 in all")
    exported = pl.read_csv(download(page, "Export the list"))
    assert exported["description"].to_list() == page.locator("td a.text").all_text_contents()


def test_a_lost_answer_and_a_second_click_cost_one_entry(new_page, service):
    api, team = hosted(
        service, daily_limit=5, ladder={"step": 0.1}, deadline="2099-01-01T00:00:00Z"
    )
    page = new_page(team.token)
    page.goto(f"/c/{api.slug}/submissions")
    expect(page.locator(".allowance")).to_contain_text(re.compile("5 of 5 left.*1 Jan 2099", re.S))

    keys = []

    def lose_the_first_answers(route):
        keys.append(route.request.headers["idempotency-key"])
        if len(keys) > 2:
            return route.continue_()
        assert team.submit(off_by(1), key=keys[-1]).is_success
        return route.abort()

    page.route("**/v1/**/submissions", lose_the_first_answers)
    page.get_by_label("Predictions").set_input_files(as_upload(off_by(1)))
    for _ in range(2):
        with page.expect_event("requestfailed"):
            click(page, "Submit")
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
    assert keys[0] == keys[1]

    page.get_by_label("Predictions").set_input_files(as_upload(off_by(1.5)))
    # The form is sent again while the next page is being fetched.
    again = "document.querySelector('[data-body=file]').requestSubmit()"
    page.evaluate(f"navigation.addEventListener('navigate', () => {again})")
    click(page, "Submit")
    expect(page.get_by_role("status")).to_contain_text("held back")
    assert (len(keys), team.get("quota")["used"]) == (3, 2)

    api.upload(solution={"id": [1, 2], "target": [1.0, 2.0]})
    go_to(page, "Overview")
    expect(page.locator("main")).to_contain_text("every entry was scored again")


def test_typed_work_outlasts_other_actions_and_a_lapsed_sign_in(new_page, service):
    (api, _), page = service.simulated(), new_page(service.token)
    probes = api.run("probes", kind="feature", count=3)["submissions"]
    page.goto(f"/c/{api.slug}/probes")
    page.get_by_label(f"Score of #{probes[0]}").fill("0.61")
    page.get_by_label("Drop in").set_input_files(as_upload(kaggle_history({"renamed.csv": 0.625})))
    expect(page.get_by_role("status")).to_contain_text("1 with no file")
    expect(page.get_by_label(f"Score of #{probes[0]}")).to_have_value("0.61")
    page.get_by_label("The number of the file of renamed.csv").fill(str(probes[1]))
    click(page, "Link")
    expect(page.get_by_role("status")).to_contain_text("Linked")
    click(page, "Blend the scores")
    expect(page.locator(".tile", has_text="Scores used")).to_contain_text("2")

    go_to(page, "Settings")
    page.get_by_label("Submissions a day").fill("7")
    page.context.clear_cookies()
    click(page, "Save the rules")
    click(page, "Sign in again", "link")
    page.get_by_label("Your token").fill(service.token)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Submissions a day")).to_have_value("7")
    go_to(page, "Scores")
    answer(page, yes=True)
    page.get_by_role("button", name="Undo").last.click()
    expect(page.get_by_role("status")).to_contain_text("undone")
    assert [each["public_score"] for each in api.listed(origin="probe")] == [0.61, None, None]


def test_pages_mark_what_is_out_of_date_and_no_link_shows_json(new_page, service):
    (api, simulation), page = service.simulated(), new_page(service.token)
    support.expect(api.score_features(public_aucs(simulation)))
    own = api.submit(
        {"id": solution_of(simulation)["id"], "target": simulation.test.sum(axis=1)}
    ).json()["id"]
    api.post("scores", [{"submission": own, "public_score": 0.6}])
    blend = api.blend("cap")
    api.upload(**simulation.tables())  # The same tables again change nothing.
    assert api.get("overview")["next_step"]["action"] != "blend"
    mixed = api.run("ensembles", method="rank", submissions=[own, blend["submission"]])[
        "submission"
    ]
    support.expect(api.score_features({"0": 0.9}, replace=True))
    page.goto(f"/c/{api.slug}")
    expect(page.locator(".next")).to_contain_text("Your latest blend is out of date")
    expect(page.locator(".tag", has_text="out of date")).to_have_count(2)

    page.goto(f"/c/{api.slug}/blends/{blend['id']}")
    api.request("DELETE", f"submissions/{blend['submission']}")
    click(page, "Download", "link")
    expect(page.get_by_role("heading")).to_have_text("Not found")
    page.goto(f"/c/{api.slug}/blends/{blend['id']}")
    expect(page.locator("main")).to_contain_text("Its file has been deleted")
    page.goto(f"/c/{api.slug}/submissions/{mixed}")
    expect(page.locator("table")).to_contain_text("since deleted")
    page.context.clear_cookies()
    click(page, "Download", "link")
    expect(page.get_by_label("Your token")).to_be_visible()


def test_faults_stand_at_their_fields_and_a_file_asks_its_questions(new_page, service):
    api, page = service.competition(), new_page(service.token)
    page.goto(f"/c/{api.slug}/data")
    rows = "".join(f"{at},0{1 + at % 9}/02/2024,{['cat', 'dog'][at % 2]}\n" for at in range(20))
    page.get_by_label("The file for train", exact=True).set_input_files(
        as_upload(f"id,day,target\n{rows}")
    )
    page.get_by_label("Which class is the positive one?").first.fill("dog")
    page.keyboard.press("Enter")
    click(page, "Day first")
    expect(page.get_by_role("status")).to_contain_text("Stored train")
    assert (api.get()["positive_class"], api.get("tables/train")["types"]) == (
        "dog",
        {"day": "date"},
    )

    api.upload(test={"id": [30], "day": ["2024-03-01"]}, events={"who": [1, 2], "at": [1, 2]})
    go_to(page, "Models")
    page.get_by_label("Recipe").select_option("event_forest")
    page.get_by_text("Use the event log").click()
    page.get_by_label("Who acted").select_option("who")
    click(page, "Train")
    expect(page.locator("label", has_text="When").get_by_role("alert")).to_have_text(
        "This is needed."
    )
    expect(page.locator("[name='events.time']")).to_be_focused()


def test_an_ensemble_is_judged_and_every_page_fits_a_phone(new_page, service):
    api, (table, signal) = service.competition("rmse", public_fraction=0.5), mixed_table(240)
    train, test = upload_split(api, table.with_columns(target=signal), 160)
    model, page = api.run("models", recipe="bayes_linear"), new_page(service.token, viewport=PHONE)
    page.goto(f"/c/{api.slug}/submissions")
    page.get_by_label("Predictions").set_input_files(
        as_upload(as_csv(test.select("id", target="size")))
    )
    page.get_by_text("Validation and parameters").click()
    page.get_by_label("Out-of-fold file", exact=True).set_input_files(
        as_upload(as_csv(train.select("id", target="size")))
    )
    page.get_by_label("Parameters").fill('{"depth": 3}')
    click(page, "Store")
    expect(page.locator(".tile", has_text="Validation")).to_contain_text("160 rows")
    go_to(page, "Submissions")
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_label("With the selected").select_option("mean")
    click(page, "Make an ensemble")
    expect(page.locator(".notice.bad:visible")).to_contain_text(
        f"worse than its best member, submission #{model['submission']}"
    )
    expect(page.locator("table")).to_contain_text("bayes_linear")
    assert pl.read_csv(io.BytesIO(download(page, "Download").read_bytes())).height == 80

    go_to(page, "Finals")
    click(page, "Recommend finals")
    expect(page.locator("table")).to_contain_text("recommended")
    for section in (*SECTIONS, "/scores", "/settings", f"/models/{model['model']}"):
        page.goto(f"/c/{api.slug}{section}")
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], section
        if section in ("/models", "/jobs", f"/models/{model['model']}"):
            expect(page.locator("main")).to_contain_text(f"bayes_linear #{model['submission']}")


def test_a_jobs_page_says_when_the_service_is_down(new_page, service):
    (api, _), page = service.simulated(), new_page(service.token)
    job = api.post("rehearsals", {"probes": 1000, "world": {}}).json()["id"]
    page.goto(f"/c/{api.slug}/jobs/{job}")
    expect(page.get_by_text("The job goes on")).to_be_visible()
    page.route("**/ui/**", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    expect(page.get_by_text("The job goes on")).to_be_hidden()
    api.post(f"/v1/jobs/{job}/cancel")
    page.unroute("**/ui/**")
    expect(page.locator("dl")).to_contain_text("cancelled")


def test_an_old_page_overwrites_nothing_unasked(new_page, service):
    api, team = hosted(service)
    page = new_page(team.token)
    page.goto(f"/c/{api.slug}/submissions")
    page.get_by_label("Predictions").set_input_files(as_upload(off_by(1)))
    click(page, "Submit")
    expect(page.get_by_role("status")).to_contain_text("Scored")
    page.go_back()
    expect(page.get_by_label("Predictions")).to_have_value("")

    first, second = team.listed()[0]["id"], team.submit(off_by(2)).json()["id"]
    page.goto(f"/c/{api.slug}/finals")
    page.get_by_label(f"Select #{first}", exact=True).check()
    team.request("PUT", "finals", {"submissions": [second]})
    asked = answer(page, yes=False)
    click(page, "Save the finals")
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
    assert f"has become: #{second}" in asked[0]
    assert team.get("finals")["chosen"] == [second]

    page.goto(f"/c/{api.slug}/submissions/{first}")
    page.get_by_label("Description").evaluate(
        "field => field.closest('details')?.toggleAttribute('open', true)"
    )
    page.get_by_label("Description").fill("Mine")
    team.request("PATCH", f"submissions/{first}", {"description": "Theirs"})
    page.reload()
    expect(page.get_by_label("Description")).to_have_value("Theirs")
    page.get_by_text("Bring mine back").dispatch_event("click")
    expect(page.get_by_label("Description")).to_have_value("Mine")
