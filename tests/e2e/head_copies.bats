#!/usr/bin/env bats
# The copies of the head's backup on other machines. The tests run in order, on one rehearsal.
# shellcheck disable=SC2016 # the machines expand their own variables
# bats file_tags=slow
load helpers

CLUSTER=/var/lib/tarn/cluster
HELD=$CLUSTER/head-backups

setup_file() {
    cat >"$BATS_FILE_TMPDIR/site.yaml" <<'END'
version: 1
name: lab
nodes: {n: {names: "n[1-3]", cores: 2, memory: 4 GB}}
storage: {home: {backup: daily}}
portal: false
END
    start_rehearsal --nodes 3 "$BATS_FILE_TMPDIR/site.yaml"
}
teardown_file() { stop_rehearsal; }
setup() { need_root; }

holders() { for node in n1 n2 n3; do ! on $node test -s $HELD/latest.tar.gz || echo $node; done | xargs; }
link_service() { on "$1" s6-svc "-$2" "-w$2" $CLUSTER/run/services/sshd; }
copies_finding() { tarn doctor --json | jq -r '.findings[] | select(.kind == "head-copies").what'; }

@test "the monitor copies the head's state and the backups' key to two machines, for root alone" {
    # As if the cluster had been up for some minutes. The random bytes make the copy take two requests.
    as root sh -ec 'head -c 9M /dev/urandom >$0/random; /var/lib/tarn/cluster/run/etc/tarn-monitor round
        sed -Ei "s/(\"since\": ?)[0-9]+/\1$(($(date +%s) - 200))/" $0/storage/copy.json' $CLUSTER
    tick head
    eventually 60 as root grep -q succeeded $CLUSTER/storage/copy.json
    read -ra HOLDERS <<<"$(holders)"
    equal "${#HOLDERS[@]}" 2
    key=$(tarn backup key 2>/dev/null)
    for node in "${HOLDERS[@]}"; do
        equal "$(on "$node" tar -xOf $HELD/latest.tar.gz ./storage/private/backup-key)" "$key"
        equal "$(on "$node" stat -Lc '%U %a' $HELD $HELD/latest.tar.gz | xargs)" "root 700 root 600"
    done
    equal "$(on "$node" tar -xOf $HELD/latest.tar.gz ./random | cksum)" "$(as root sh -c 'cksum <$0/random; rm $0/random' $CLUSTER)"
    tarn doctor
}

@test "doctor finds copies that are stale, cut short or gone, and its remedy works" {
    read -r first second <<<"$(holders)"
    for node in $first $second; do on "$node" touch -d '-1 day' $HELD/latest.tar.gz; done
    contains "$(copies_finding)" "are stale"
    on "$first" truncate -s 100 $HELD/latest.tar.gz
    on "$second" rm -r $HELD
    contains "$(copies_finding)" "no other machine has a whole copy"
    contains "$(tarn head backup)" "Copied the head's backup to $second"
    tarn doctor
}

@test "another machine stands in for one that is off, and a backup that reaches none has failed" {
    read -r first _ <<<"$(holders)"
    link_service "$first" d
    contains "$(tarn head backup)" "$first took no copy"
    equal "$(holders)" "n1 n2 n3"
    for node in n1 n2 n3; do link_service $node d; done
    run -1 tarn head backup
    contains "$output" "no other machine has the head's newest backup"
    for node in n1 n2 n3; do link_service $node u; done
    tarn head backup
    equal "$(holders | wc -w)" 2
}

@test "a head that is lost with its disk comes back from a node's copy, by a line that works once" {
    held=$(submit --hold --wrap true)
    key=$(tarn backup key 2>/dev/null)
    tarn head backup
    read -r holder _ <<<"$(holders)"
    run -1 as root tarn head invite
    contains "$output" "this machine is the head"
    as root sh -c 'kill -9 -1; sleep 0.2; rm -rf /var/lib/tarn/[bcr]* /etc/tarn /run/userdb /run/slurm'

    run -1 as root tarn head restore
    contains "$output" "tarn head invite"
    run -1 tarn rehearse exec --on "$holder" --user demo1 -- tarn head invite
    contains "$output" "needs root"
    line=$(on "$holder" tarn head invite 2>/dev/null)
    run -1 paste_on head "${line/head restore --invitation/join}"
    contains "$output" "takes no request 'hello'"
    paste_on head "$line"
    equal "$(field "$held" state) $(tarn backup key 2>/dev/null)" "PENDING $key"
    equal "$(user srun -N3 hostname | sort | xargs)" "n1 n2 n3"
    run -1 paste_on head "$line --people"
    contains "$output" "has been used"
    eventually 60 tarn doctor
}
