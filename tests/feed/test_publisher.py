import contextlib
import logging
import shutil
import subprocess
import threading
import zipfile
from pathlib import Path

import pytest

from edge.backup.save import save_backup
from edge.errors import InputError
from edge.feed import publisher
from edge.feed.outbox import FILE_NAME, Outbox
from edge.feed.publisher import Feed
from edge.feed.settings import MqttSettings
from edge.journal.events import ALARM_EVENT, Event, add_event
from edge.journal.writer import Journal
from edge.node.settings import load_settings
from edge.reports.shifts import WHOLE_DAYS
from tests.support.broker import Mosquitto, latest_of_each, subscriber
from tests.support.journals import SIX_O_CLOCK, board, softwood, write_journal
from tests.support.waiting import eventually

PASSWORD = "a sécret #1"
NODE = """format = 1
stage = "green"
camera = {source = "csi", mm_per_px = [0.4, 0.4]}
belt = {source = "speed", speed_mm_s = 500}
"""


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for name in "POLL_S", "RETRY_S", "REFRESH_S":
        monkeypatch.setattr(publisher, name, getattr(publisher, name) / 10)


@contextlib.contextmanager
def feeding(folder, port, state=None, **settings):
    state = state or {"boot": 1, "time_s": SIX_O_CLOCK, "alarms": []}
    mqtt = MqttSettings(**{"host": "127.0.0.1", "port": port, "tls": False} | settings)
    feed, stop = Feed(mqtt, "green #1", folder, WHOLE_DAYS, lambda: dict(state)), threading.Event()
    thread = threading.Thread(target=feed.run, args=(stop,))
    thread.start()
    try:
        yield feed
    finally:
        stop.set()
        thread.join()


def ids(heard):
    return sorted(message["board_id"] for message in latest_of_each(list(heard["board"])).values())


def test_no_board_is_lost_while_the_broker_is_down_even_if_the_feed_restarts(tmp_path):
    state = write_journal(tmp_path / "state", map(board, range(10)))
    with Mosquitto(tmp_path) as broker, subscriber(broker.port) as heard:
        with feeding(state, broker.port) as feed:
            eventually(lambda: ids(heard) == list(range(10)) and not feed.fault)
            broker.stop()
            write_journal(state, map(board, range(10, 110)))
            add_event(state, Event(ALARM_EVENT, 9.0, alarm := {"code": "camera", "since_s": 8.9, "until_s": 9.0}))
            eventually(lambda: feed.fault)
        write_journal(state, map(board, range(110, 210)))
        with feeding(state, broker.port):  # It is back before the subscriber is, and the broker has forgotten both.
            broker.start()
            eventually(lambda: ids(heard) == list(range(210)) and heard["alarm"], 30)
        assert len(heard["board"]) < 215 and heard["alarm"] == [{"format": 1, **alarm}]

        once = list(heard["board"])
        (state / FILE_NAME).write_text("{")  # It no longer knows what it has sent.
        with feeding(state, broker.port):
            eventually(lambda: len(heard["board"]) >= len(once) + 210, 30)
        assert latest_of_each(heard["board"]) == latest_of_each(once)


def test_state_alarms_and_the_shift_are_kept_for_a_late_subscriber_and_silence_shows(tmp_path):
    state = {"boot": 1, "time_s": SIX_O_CLOCK, "cutting": True, "alarms": []}
    folder = write_journal(tmp_path / "state", map(board, range(3)))
    with Mosquitto(tmp_path) as broker, contextlib.ExitStack() as running:
        feed = running.enter_context(feeding(folder, broker.port, state))
        eventually(lambda: feed.fault == "nobody subscribes to sawline/green _1/board")
        with subscriber(broker.port) as heard:
            eventually(lambda: heard["alarms"] and heard["state"] and heard["shift"])
            assert heard["state"][0]["connected"] and heard["shift"][0]["figures"]["boards"] == 3
            state.update(cutting=False, alarms=[{"code": "camera"}])
            eventually(lambda: heard["alarms"][-1]["alarms"] == [{"code": "camera"}])
            assert not heard["state"][-1]["cutting"]
            running.close()
            eventually(lambda: heard["state"][-1] == {"format": 1, "connected": False})


def test_someone_who_listens_only_for_alarms_gets_them_while_the_boards_wait(tmp_path):
    folder = write_journal(tmp_path / "state", map(board, range(3)))
    add_event(folder, Event(ALARM_EVENT, SIX_O_CLOCK, {"code": "camera"}))
    with Mosquitto(tmp_path) as broker, feeding(folder, broker.port) as feed:
        eventually(lambda: feed.fault.startswith("nobody subscribes"))
        with subscriber(broker.port, topic="sawline/+/alarm") as heard:
            eventually(lambda: heard["alarm"] == [{"format": 1, "code": "camera"}])
        with subscriber(broker.port) as heard:
            eventually(lambda: len(latest_of_each(list(heard["board"]))) == 3)


def test_the_state_is_sent_though_the_journal_cannot_be_read(tmp_path):
    (tmp_path / "journal.sqlite").write_text("damaged" * 100)
    with Mosquitto(tmp_path) as broker, subscriber(broker.port) as heard, feeding(tmp_path, broker.port) as feed:
        eventually(lambda: len(heard["state"]) > 1 and "cannot be read" in feed.fault)
        assert all(state["connected"] for state in heard["state"])


def taken(outbox, boot=1):
    parcel = outbox.next_parcel(100, boot)
    outbox.place = parcel.after
    outbox.save()
    return parcel.messages


def test_a_board_is_sent_when_it_is_settled_and_again_if_it_changes(tmp_path):
    with contextlib.closing(Journal(tmp_path)) as journal:
        waiting = journal.add(board(1, delivery="waiting"), softwood())
        journal.add(board(2, status="unfinished"), softwood())
        journal.add(board(3, status="not_seen", passed=False), softwood())
        journal.flush()
        assert taken(Outbox(tmp_path)) == []
        sent = []
        for fields in {"delivery": "queued", "pieces_cut": 0}, {"delivery": "cut", "pieces_cut": 9}:
            journal.update(waiting, **fields)
            journal.flush()
            sent += taken(Outbox(tmp_path))
    assert [(message["fate"], bool(message["value"])) for message in sent] == [("queued", False), ("cut", True)]
    assert list(latest_of_each(sent).values()) == sent[1:]
    assert [message["fate"] for message in taken(Outbox(tmp_path), boot=2)] == ["unfinished"]
    assert taken(Outbox(tmp_path), boot=2) == []


def test_a_new_journal_is_sent_from_its_start_under_new_keys(tmp_path):
    old = taken(Outbox(write_journal(tmp_path / "old", map(board, range(3)))))
    write_journal(tmp_path / "new", map(board, range(5)))
    shutil.copy(tmp_path / "old" / FILE_NAME, tmp_path / "new")
    assert len(latest_of_each(old + taken(Outbox(tmp_path / "new")))) == 8


@pytest.mark.filterwarnings("ignore:unclosed <ssl")  # After a failed handshake, paho leaves that to the collector.
def test_tls_and_a_password_and_each_refusal_is_told_without_the_password(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    certificate, key, users, rights, secret = (tmp_path / name for name in ("crt", "key", "users", "rights", "secret"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker -addext"
    words = "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([*request.split(), *words], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", users, "node", PASSWORD], check=True)
    rights.write_text("user node\ntopic sawline/#\ntopic other/state\ntopic other/alarms\n")
    secret.write_bytes(f"\ufeff{PASSWORD}\r\n".encode())
    (tmp_path / "wrong").write_text(f"{PASSWORD}x")
    config = f"certfile {certificate}", f"keyfile {key}", f"password_file {users}", f"acl_file {rights}"
    folder = write_journal(tmp_path / "state", map(board, range(3)))
    right = {"tls": True, "ca_file": str(certificate), "user": "node", "password_file": str(secret)}
    refusals = [
        ({"ca_file": ""}, "certificate verify failed"),
        ({"ca_file": str(secret)}, "cannot be used as ca_file"),
        ({"password_file": str(tmp_path / "wrong")}, "refused the connection: Not authorized"),
        ({"password_file": str(tmp_path / "none")}, "none: No such file"),
        ({"topic": "other"}, "refused the topic other/board: Not authorized"),
    ]
    with Mosquitto(tmp_path, *config) as broker, subscriber(broker.port, "node", PASSWORD, certificate) as heard:
        for wrong, words in refusals:
            with feeding(folder, broker.port, **right | wrong) as feed:
                eventually(lambda: words in feed.fault)  # noqa: B023
        assert not heard["board"]
        with feeding(folder, broker.port, **right):
            eventually(lambda: ids(heard) == [0, 1, 2])
    assert "Not authorized" in caplog.text and "cret #1" not in caplog.text + repr(heard)


def test_a_backup_holds_no_password(tmp_path):
    (tmp_path / "node.toml").write_text(NODE + '[mqtt]\nhost = "127.0.0.1"\nuser = "secret"\npassword_file = "secret"')
    (tmp_path / "secret").write_text(PASSWORD)
    mqtt = load_settings(tmp_path / "node.toml").mqtt
    assert Path(mqtt.password_file) == tmp_path / "secret" and mqtt.tls
    save_backup(tmp_path / "node.toml", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert not any(PASSWORD.encode() in backup.read(name) for name in backup.namelist())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('host = "127.0.0.1"\npassword = "sesame"', "unknown key `password`"),
        ('host = "mqtt://node:sesame@127.0.0.1"', "name or address alone"),
        ('host = "127.0.0.1:1883"', "name or address alone"),
        ('host = "127.0.0.1"\ntopic = "mill/#"', "topic may not"),
    ],
)
def test_bad_settings_are_named_without_the_password(tmp_path, keys, message):
    (tmp_path / "node.toml").write_text(f"{NODE}[mqtt]\n{keys}")
    with pytest.raises(InputError, match=message) as caught:
        load_settings(tmp_path / "node.toml")
    assert "sesame" not in str(caught.value).replace(str(tmp_path), "")
