"""Passwords, in a network namespace whose address 10.77.0.1 stands for another machine."""

import pytest

from tests.support import isolated, write
from tests.toys import hum

ADDRESS = "ip addr add 10.77.0.1/32 dev lo\n"
# The first line that `heard` gets is the test's own, unless Songpost has called before it.
CALLS = """
python -c "
import socket
server = socket.create_server(('10.77.0.1', 1883))
open('ready', 'w')
with open('heard', 'wb', 0) as heard:
    while True:
        with server.accept()[0] as client:
            heard.write(client.recv(999) + b'\\n')
" &
until test -e ready; do sleep 0.05; done
run="songpost run --model toy --data-dir data --port 0 $ARGUMENTS"
$run 2>refused || test $? = 2
printf first >/dev/tcp/10.77.0.1/1883
SONGPOST_ALLOW_CLEARTEXT=$LINK $run 2>allowed &
until test $(wc -l <heard) -ge 2; do kill -0 $!; sleep 0.05; done
"""
DASHBOARD = """
export SONGPOST_DASHBOARD_PASSWORD=hunter2
serve() { songpost dashboard --host 0.0.0.0 --port $1 --data-dir $1 2>$1.log; }
status() { (printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3; head -1 <&3 | cut -d' ' -f2) 3<>/dev/tcp/$1; }
serve 81 &
SONGPOST_ALLOW_CLEARTEXT=dashboard serve 82 &
until grep -qs "dashboard is at" 81.log && grep -qs "dashboard is at" 82.log; do sleep 0.05; done
status 10.77.0.1/81; status 127.0.0.1/81; status 10.77.0.1/82
"""


@pytest.mark.parametrize(
    ("link", "arguments"),
    [
        ("mqtt", "--source a.wav --mqtt mqtt://me:hunter2@10.77.0.1"),
        ("sources", "--source rtsp://10.77.0.1:1883/a?password=hunter2"),
    ],
)
def test_no_connection_is_made_until_the_user_allows_it(tmp_path, toy, link, arguments):
    write(tmp_path / "a.wav", hum(0.8, seconds=100), 8000)
    isolated(f"{ADDRESS}LINK={link} ARGUMENTS='{arguments}'{CALLS}", cwd=tmp_path)
    refusal = (tmp_path / "refused").read_text()
    assert f"SONGPOST_ALLOW_CLEARTEXT={link}" in refusal
    assert "hunter2" not in refusal
    assert (tmp_path / "heard").read_bytes().startswith(b"first\n")


def test_a_plain_dashboard_asks_only_its_own_machine_for_the_password(tmp_path):
    assert isolated(ADDRESS + DASHBOARD, cwd=tmp_path).stdout.split() == ["403", "401", "401"]
