"""The outbox by itself. The publisher's tests put it before a real broker."""

import pytest

from tests.toys import report


def test_a_report_and_its_outbox_row_exist_together_or_not_at_all(outbox):
    outbox.add_report(report(1))
    outbox.add_write(lambda db: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        outbox.commit()
    with outbox.store.transaction() as db:
        assert db.execute(
            "SELECT count(*) FROM reports UNION ALL SELECT count(*) FROM outbox"
        ).fetchall() == [(0,), (0,)]


def test_a_row_that_was_passed_over_is_offered_again(outbox):
    for number in range(5):
        outbox.add_report(report(number))
    outbox.commit()
    outbox.acknowledge(outbox.oldest(1))
    outbox.acknowledge(outbox.oldest(2, not_rows=[2]))
    assert [message.seq for message in outbox.oldest(9)] == [2, 5, 6]
    outbox.requeue()
    assert len(outbox.oldest(9)) == 6


def test_connections_too_short_to_confirm_anything_reach_every_message_and_delete_none(outbox):
    for number in range(5):
        outbox.add_report(report(number))
    outbox.commit()
    sent = []
    for _ in range(20):
        messages = outbox.oldest(2)
        outbox.acknowledge(messages)
        outbox.requeue()
        sent += [message.seq for message in messages]
    assert sorted(sent) == sorted([*range(1, 7)] * 2)  # with a sighting
    assert outbox.backlog == 6
    assert "6 messages" in outbox.problems()[0]
    outbox.resume_deferred()
    assert (len(outbox.oldest(9)), outbox.problems()) == (6, [])
