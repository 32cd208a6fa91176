"""`replay --ray` and `survey --ray` on two nodes, each in a network namespace of its own."""

from tests.support import isolated, songpost, write
from tests.toys import hum

SCRIPT = """
export RAY_USAGE_STATS_ENABLED=0 RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$(openssl rand -hex 16)
mount -t tmpfs tmpfs /run
ip netns add node
ip link add head type veth peer name own netns node
ip addr add 10.77.0.1/24 dev head; ip link set head up
ip -n node addr add 10.77.0.2/24 dev own; ip -n node link set own up; ip -n node link set lo up
small="--num-cpus 1 --object-store-memory 80000000 --disable-usage-stats"
ray start --head --node-ip-address 10.77.0.1 --include-dashboard false --temp-dir /run/ray $small >/dev/null
ip netns exec node ray start --address 10.77.0.1:6379 --node-ip-address 10.77.0.2 $small >/dev/null
songpost replay card --format jsonl --ray 10.77.0.1:6379 --model toy --output out.jsonl 2>log &
until worker=$(for pid in $(ip netns pids node); do grep -qs ray::analyse_shard /proc/$pid/cmdline && echo $pid; done | grep .); do
  kill -0 $!; sleep 0.02
done
kill -9 $worker
wait $! || test $? = 1
songpost survey card --ray 10.77.0.1:6379 --model toy --data-dir spread  || test $? = 1
"""
WITHOUT_A_TOKEN = """
python -c "import socket; s = socket.create_server(('127.0.0.1', 6379)); open('ready', 'w'); s.accept(); open('called', 'w')" &
until test -e ready; do sleep 0.05; done
unset RAY_AUTH_MODE RAY_AUTH_TOKEN RAY_AUTH_TOKEN_PATH
HOME=$PWD songpost replay a.wav --ray 127.0.0.1:6379 --model toy 2>log || test $? = 1
"""


def test_without_a_token_the_cluster_is_not_even_called(tmp_path, toy):
    write(tmp_path / "a.wav", hum(0.8), 8000)
    isolated(WITHOUT_A_TOKEN, cwd=tmp_path)
    line = (tmp_path / "log").read_text().splitlines()[-1]
    assert "RAY_AUTH_TOKEN" in line
    assert not (tmp_path / "called").exists()


def test_a_cluster_gives_the_same_output_though_a_worker_is_killed(tmp_path, toy):
    for number in range(100):
        write(tmp_path / f"card/{number:03}.wav", hum(0.05, number / 110, 0.8), 8000)
    (tmp_path / "card/050.wav").write_text("broken")
    isolated(SCRIPT, cwd=tmp_path)
    alone = songpost(
        "replay", "card", "--format", "jsonl", "--model", "toy", cwd=tmp_path, status=1
    )
    assert (tmp_path / "out.jsonl").read_text() == alone.stdout
    assert "050.wav" in (tmp_path / "log").read_text()
    songpost("survey", "card", "--model", "toy", "--data-dir", "alone", cwd=tmp_path, status=1)
    spread, alone = (
        songpost("records", "--data-dir", tmp_path / name).stdout for name in ("spread", "alone")
    )
    assert spread == alone and alone
