#!/usr/bin/env bash
# cluster_test.sh HEDDLE WORKER CASE: how `heddle run` starts and ends a run across hosts. All its ranks are on this one.
set -u
heddle=$1 worker=$2
folder=$(mktemp -d -p "$PWD") && cd "$folder" || exit 1
trap 'rm -rf "$folder"' EXIT
unset SLURM_JOB_NUM_NODES SLURM_STEP_NUM_TASKS
host=$(uname -n)

fail() { echo "FAILED: $*"; cat out; exit 1; }
# expect STATUS TEXT COMMAND...
expect() {
  "${@:3}" >out 2>&1
  local status=$?
  [[ $status == "$1" ]] || fail "status $status from ${*:3}"
  grep -qF -- "$2" out || fail "no '$2' from ${*:3}"
}
script() { printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }
# Each rank leaves its process id in a file, and does what is given before it becomes the worker.
with_agent() {
  script agent "echo \$\$ >'$folder'/\$OMPI_COMM_WORLD_RANK.pid; ${1-}
exec \"\$@\""
  export OMPI_MCA_orte_fork_agent=$folder/agent
}
expect_all_gone() {
  for file in *.pid; do ! kill -0 "$(<"$file")" 2>/dev/null || fail "$file is left"; done
  [[ -e 0.pid && -e 1.pid ]] || fail "the ranks did not start"
}
on_three() { "$heddle" run --hosts localhost,localhost,localhost "$@"; }

# mpirun is a mock here, which prints its arguments.
hosts() {
  script mpirun 'echo "$@"'
  PATH=$folder:$PATH
  expect 1 "--host localhost,b,c -np 3 " "$heddle" run --hosts "b, $host,c" true
  expect 1 "--host localhost,b -np 2 " "$heddle" run --hosts "b,${host%%.*}" true
  [[ $host == *.* ]] || expect 1 "--host localhost,b -np 2 " "$heddle" run --hosts "$host.example,b" true
  expect 1 "-x HEDDLE_CPUS --host localhost,b -np 2 " env HEDDLE_CPUS=1 "$heddle" run --hosts b true
  expect 1 "the workers did not start" "$heddle" run --hosts b touch ran
  [[ ! -e ran ]] || fail "the program ran with no workers"
  printf '\xEF\xBB\xBFb slots=4\r\n# caf\xE9\r\n\r\n  LOCALHOST\r\nc:8\r\nB' >"host file"
  expect 1 "--host localhost,b,c -np 3 " "$heddle" run --hostfile "host file" true
  printf 'b\r# Old\rc\xC2\xA0slots=2\r' >bare
  printf 'b\r\nc\r\n' | iconv -t UTF-16 >wide
  printf 'b\n\xEF\xBB\xBFc\n' >joined
  for file in bare wide joined; do expect 1 "--host localhost,b,c -np 3 " "$heddle" run --hostfile $file true; done
  expect 1 ":2: 'b:4,c' is not a host's name" "$heddle" run --hostfile <(printf 'a\nb:4,c') true
  expect 1 ":1: 'c' is ignored" "$heddle" run --hostfile <(echo b c) true
  expect 1 "save it as UTF-8" "$heddle" run --hostfile <(printf 'b\0') true
  expect 1 "cannot read the hostfile 'absent'" "$heddle" run --hostfile absent true
  expect 1 "names no host" "$heddle" run --hostfile /dev/null true
  for bad in "b,,c" "b;c" "b,-c"; do expect 1 "is not a host's name" "$heddle" run --hosts "$bad" true; done
  expect 1 "at most 576 hosts" "$heddle" run --hosts "$(seq -s, -f n%g 600)" true
  export SLURM_JOB_NUM_NODES=4
  expect 1 "--map-by ppr:1:node " "$heddle" run true
  expect 0 alone "$heddle" run --hosts localhost echo alone
  expect 0 alone env SLURM_STEP_NUM_TASKS=4 "$heddle" run echo alone
}

launcher() {
  for version in "HYDRA build details:" "Intel(R) MPI Library, Version 2021" "mpirun (Open MPI) 1.10.7"; do
    script mpirun "[ \"\$1\" = --version ] && echo '$version' && exit; exit 9"
    PATH=$folder:$PATH expect 0 "it ran" "$heddle" run --hosts localhost,localhost echo it ran
  done
  # A wrapper that hides another MPI, whose processes each take themselves for the only one.
  script mpirun '[ "$1" = --version ] && exit; shift $(($# - 2)); OMPI_MCA_ess_singleton_isolated=1 exec "$@"'
  PATH=$folder:$PATH expect 1 "does not belong to Open MPI" "$heddle" run --hosts localhost,localhost touch ran
  [[ ! -e ran ]] || fail "the program ran with no workers"
}

program() {
  with_agent
  expect 7 "'a : b' input" on_three sh -c 'echo "$0" "$(cat)" "${OMPI_COMM_WORLD_RANK-}"; exit 7' "'a : b'" <<<input
  [[ $(on_three echo only 2>out) == only ]] || fail "more than the program's own output"
  expect_all_gone
  expect 143 caught on_three sh -c 'sleep 100 & echo $! >child.pid; echo caught; kill -TERM $PPID; wait'
  expect_all_gone
}

# A terminal that closes tells only its session's leader, which is `heddle` here.
hangup() {
  with_agent
  expect 0 "status 129" python3 -c '
import os, pty, sys
leader, terminal = pty.fork()
if leader == 0:
    os.execv(sys.argv[1], sys.argv[1:])
shown = b""
while b"ready" not in shown:
    shown += os.read(terminal, 1000)
os.close(terminal)
print("status", os.waitstatus_to_exitcode(os.waitpid(leader, 0)[1]))
' "$heddle" run --hosts localhost,localhost sh -c 'echo $$ >program.pid; echo ready; exec sleep 100'
  expect_all_gone
}

death() {
  with_agent
  expect 1 "a worker has gone" on_three sh -c 'sleep 100 & echo $! >child.pid; kill -KILL $(cat 2.pid); wait'
  tr '\n' ' ' <out | grep -q "rank 2 .* on node ${host%%.*}" || fail "the host is not named"
  expect_all_gone
}

silence() {
  with_agent
  expect 1 "host $host#2 has stopped answering" on_three sh -c 'kill -STOP $(cat 1.pid); exec sleep 100'
  expect_all_gone
}

version() {
  LC_ALL=C sed 's/ (protocol [0-9]/ (protocol x/' "$worker" >other && chmod +x other
  with_agent "[ \$OMPI_COMM_WORLD_RANK = 2 ] && exec '$folder/other' \$2"
  expect 1 "host $host#3 has Heddle" on_three touch ran
  [[ ! -e ran ]] || fail "the program ran"
  expect_all_gone
}

"$3"
