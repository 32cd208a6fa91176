"""Which birds are told of, in what words, and in how many messages."""

import base64

import pytest

from monitor.common.errors import UsageError
from monitor.models.bundle import Bundle, find_bundle
from monitor.models.labels import Label
from monitor.models.translation import translation_of
from monitor.settings import Settings
from monitor.store import imported, ingest, stations
from tests.toys import LABELS, MAY_DAY_S, report, summary

BLACKBIRD, TIT = LABELS
HOUR_S = 3600
DAY_S = 86_400
FORTY = [Label(scientific_name=f"Avis n{each}", common_name=f"Bird {each}") for each in range(40)]


def test_a_new_bird_is_told_once_with_its_site_local_time_and_clip(alerting, phone):
    post = alerting()
    heard = post.hear(clip_s=1)
    post.hear(time_s=MAY_DAY_S + 5)
    post.wait(HOUR_S)
    (message,) = phone.messages
    assert message["title"] == "New: Eurasian Blackbird at garden"
    assert message["message"] == (
        "New: Eurasian Blackbird (Turdus merula), 95%, at garden (mic), 2027-05-01 02:00"
    )
    (attachment,) = message["attachments"]
    assert attachment["filename"] == "bird-turdus-merula.flac"
    assert base64.b64decode(attachment["base64"]) == post.clip_path(heard).read_bytes()


def test_a_bird_without_a_clip_is_told_and_a_clip_can_be_kept_back(alerting, phone):
    post = alerting()
    post.hear()
    post.wait()
    post = alerting(attach_clips=False)
    post.hear(TIT, clip_s=1)
    post.wait()
    assert [message["attachments"] for message in phone.messages] == [[], []]


def test_a_doubtful_bird_needs_a_second_interval(alerting, phone):
    post = alerting()
    post.hear(confidence=0.55)
    post.wait(60)
    assert not phone.messages
    post.hear(confidence=0.55)
    post.wait()
    assert phone.titles == ["New: Eurasian Blackbird at garden"]


def test_a_bird_that_is_rejected_while_it_waits_is_not_told_but_the_real_first_is(alerting, phone):
    post = alerting()
    post.reject(post.hear())
    post.wait()
    assert not phone.asked
    post.hear()
    post.wait()
    assert phone.titles == ["New: Eurasian Blackbird at garden"]


@pytest.mark.parametrize(("setting", "titles"), [(30, ["Back after 31 days"]), (0, [])])
def test_a_bird_is_back_after_30_days(alerting, phone, setting, titles):
    post = alerting(new_species=False, back_after_days=setting)
    for days, confidence in ((0, 0.95), (29, 0.95), (30, 0.55), (1, 0.95), (1, 0.95)):
        post.wait(days * DAY_S)
        post.hear(confidence=confidence)
    post.hear(time_s=MAY_DAY_S - 100 * DAY_S)  # an old card
    post.wait()
    assert [title.partition(":")[0] for title in phone.titles] == titles


def test_no_bird_is_new_or_back_for_the_gap_after_imported_history(alerting, phone, store):
    post = alerting()
    times_s = {BLACKBIRD: MAY_DAY_S - 90 * DAY_S, TIT: MAY_DAY_S - 200 * DAY_S}
    with store.transaction() as db:
        for number, (label, time_s) in enumerate(times_s.items(), 100):
            ingest.add_report(db, report(number, label, 0.7, time_s, source="birdnet-pi"), 0)
        history = imported.ImportedSource(zone="UTC", spans=[(at, at) for at in times_s.values()])
        imported.save(db, stations.find(db, "garden"), "birdnet-pi", history)
    post.outbox.add_summary(summary(MAY_DAY_S - 60))
    post.hear(BLACKBIRD)
    post.hear(TIT)
    post.wait()
    assert phone.titles == ["Back after 200 days: Great Tit at garden"]


@pytest.mark.parametrize(
    "listed",
    [["Parus major"], ["great tit"], "Barn Owl, Great Tit", ["Parus major_Great Tit"], "Kohlmeise"],
)
def test_a_watched_bird_is_told_once_a_day_in_the_users_language(
    alerting, phone, store, languages, listed
):
    store.translation = translation_of(Settings(language="de"))
    for hours in (1, 1, 22, 1):
        post = alerting(watch_list=listed, new_species=False)
        post.hear(TIT, 0.6)
        post.hear(BLACKBIRD)
        post.wait(hours * HOUR_S)
    assert phone.titles == ["On your watch list: Kohlmeise at garden"] * 2


def test_a_bird_that_is_both_watched_and_new_is_told_once(alerting, phone):
    post = alerting(watch_list="Great Tit")
    post.hear(TIT, 0.6)
    post.hear(TIT, 0.6, time_s=MAY_DAY_S + 5)
    post.wait()
    assert phone.titles == ["New: Great Tit at garden"]


def test_a_slip_in_the_watch_list_is_refused(alerting, toy):
    with pytest.raises(UsageError, match=r"alerts\.watch_list.*did you mean 'Parus major'"):
        alerting(Bundle.load(find_bundle(toy)).manifest, watch_list=["Parus mayor"])


def test_a_first_dawn_is_one_message_at_noon(alerting, phone):
    post = alerting()
    post.outbox.add_summary(summary(MAY_DAY_S))
    post.wait(3 * HOUR_S)
    for label in FORTY:
        post.hear(label)
        post.wait(180, steps=2)
    post.wait(5 * HOUR_S - 60)
    assert not phone.messages
    post.wait(120)
    (message,) = phone.messages
    assert message["title"] == "40 birds of note at garden"
    assert len(message["message"].splitlines()) == 40
    post.hear()
    post.wait()
    assert len(phone.messages) == 2


def test_a_card_of_old_recordings_is_one_message_however_long_it_takes(alerting, phone):
    post = alerting()
    for label in FORTY:
        post.hear(label, time_s=MAY_DAY_S - 9 * DAY_S, file="old.wav")
        for _ in range(3):  # recordings without birds
            post.outreach.note_recording()
            post.wait(10, steps=1)
    post.wait()
    assert phone.titles == ["40 birds of note at garden"]


def test_the_cap_outlasts_a_restart_and_loses_no_bird(alerting, phone):
    for label in FORTY[:6]:
        post = alerting()
        post.hear(label)
        post.wait(60)
    assert len(phone.messages) == 3
    post.wait(HOUR_S)
    assert phone.titles[3:] == ["3 birds of note at garden"]


def test_quiet_hours_are_local_and_end_in_one_message(alerting, phone):
    post = alerting(quiet_hours="22:00-07:00")
    post.hear(BLACKBIRD)
    post.wait(60)
    post.hear(TIT)
    post.wait(5 * HOUR_S - 120)
    assert not phone.asked
    post.wait(120)
    assert phone.titles == ["2 birds of note at garden"]


def test_the_digest_comes_once_a_day_with_effort_and_without_rejected_birds(alerting, phone):
    post = alerting(digest_at="20:00", new_species=False)
    post.wait()
    post.outbox.add_summary(summary(MAY_DAY_S, duration_s=5400, analysed_s=5380))
    post.hear(TIT)
    post.hear(TIT)
    post.reject(post.hear(BLACKBIRD))
    post.wait(17 * HOUR_S)
    assert not phone.asked
    for _ in range(2):
        alerting(digest_at="20:00").wait(2 * HOUR_S)
    (message,) = phone.messages
    assert message["message"].splitlines() == [
        "garden, in the day to 2027-05-01 20:00: 1 species in 1.5 hours of listening",
        "Great Tit: 2",
    ]
