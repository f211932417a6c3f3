#!/usr/bin/env bats
# Real software in containers: conda-forge's PyTorch on two nodes, a SIF file from its Apptainer, and Debian's apt.
# shellcheck disable=SC2016 # the machines expand their own variables
load work
load ../e2e/containers

setup_file() {
    [ "$(id -u)" = 0 ] || return 0
    cd "$BATS_FILE_TMPDIR" || return
    echo '{version: 1, name: boxes, nodes: {n: {names: "n[1-2]", cores: 8, memory: 16 GB, gpus: 2}}}' >site.yaml
    start_site "$PWD/site.yaml"
    make_base base
    tar -c base | user tar -x
    registry_script /srv/registry :5000 | on outside sh
    eventually 30 on outside curl -s -o /dev/null http://localhost:5000/v2/
}

teardown_file() { stop_rehearsal; }
setup() { need_root && need_conda; }

push() { as root /usr/bin/python3 - http://registry.example.net:5000 "$@" <"$ROOT/tests/e2e/make-image"; }
prefix_of() { tarn software list --json | jq -r --arg name "$1" 'first(.[] | select(.name == $name)) | .prefix'; }

@test "PyTorch trains on two nodes from an image in a registry, with the variables that NVIDIA's images count on" {
    tarn software add pytorch
    as root tar -C "$(prefix_of pytorch)" --transform 's|^\.|opt/conda|S' -cf /var/tmp/pytorch.tar .
    as root tar -C "$(dirname "$(as root sh -c 'ls /usr/lib/*-gnu/libc.so.6')")" --transform 's|^|usr/lib/|' -chf /var/tmp/libc.tar \
        libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1
    push pytorch:1 '{"Env": ["PATH=/opt/conda/bin:/usr/bin", "PYTORCH_VERSION=2"]}' /home/demo1/base /var/tmp/{libc,pytorch}.tar
    run -0 user env ENROOT_ALLOW_HTTP=y srun -Q -N2 --ntasks-per-node=2 --mem=4G \
        --container-image=registry.example.net:5000#pytorch:1 --container-mounts="umount:$(prefix_of pytorch | cut -d / -f 1,2)" python - <<'END'
import socket, sys, torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
model(torch.tensor([[dist.get_rank() + 1.0]])).backward()
sys.stdout.write(f"rank {dist.get_rank()} on {socket.gethostname()} from {sys.prefix}: {model.module.weight.grad.item()}\n")
dist.destroy_process_group()
END
    equal "$(grep ^rank <<<"$output" | sort | xargs)" \
        "$(echo "rank "{"0 on n1","1 on n1","2 on n2","3 on n2"}" from /opt/conda: 2.5")"
}

@test "a SIF file from Apptainer runs with its variables and its runscript, through the example script too" {
    tarn software add apptainer
    push small:1 "$BASE_CONFIG" /home/demo1/base
    user bash -c 'module load apptainer; apptainer -q pull --no-https small.sif docker://registry.example.net:5000/small:1'
    equal "$(user env COLOUR=mine srun -Q --container-image=small.sif --container-entrypoint sh -c 'echo $(cat /etc/mark) $COLOUR $ENTERED')" \
        "base of the image by the door"
    run -0 example container.sh -- small.sif sh -c 'echo $PWD /dev/nvidia[0-9]'
    equal "$output" "/home/demo1 /dev/nvidia0"
    user sh -c 'head -c 100000 small.sif >short.sif'
    run -1 user srun -Q --container-image=short.sif ls
    contains "$output" "short.sif is cut short"
}

@test "apt installs a package that adds a user and changes owners, and the saved image has it" {
    "$ROOT/scripts/install-packages" chroot
    cd "$BATS_TEST_TMPDIR"
    # shellcheck disable=SC1091 # the system's file
    timeout 900 mmdebstrap --quiet --variant=apt "$(. /etc/os-release && echo "$VERSION_CODENAME")" debian.tar
    mkdir -p package/DEBIAN
    printf 'Package: kit\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: a test\n' >package/DEBIAN/control
    printf '#!/bin/sh\nset -e\nuseradd --system kit\ninstall -d -o kit /var/lib/kit\n' | install /dev/stdin package/DEBIAN/postinst
    dpkg-deb --build package kit.deb
    tar -c debian.tar kit.deb | user tar -x
    push debian:1 '{}' /home/demo1/debian.tar
    for flag in --container-unshare=net --container-save=kit.sqsh; do
        user env ENROOT_ALLOW_HTTP=y srun -Q --container-image=registry.example.net:5000#debian:1 --container-writable \
            --container-remap-root $flag apt-get install -y /root/kit.deb
    done
    equal "$(user srun -Q --container-image=kit.sqsh sh -c 'id -un kit; id -un; ls -d /var/lib/kit' | xargs)" "kit demo1 /var/lib/kit"
}

# Docker Hub is stood in for by a registry on the machine outside, and its image by conda-forge's Python.
@test "the guide's examples pass" {
    tarn software add python=3.12
    as root tar -C "$(prefix_of python)" --transform 's|^\.|usr/local|S' -cf /var/tmp/python.tar .
    as root tar -C "$(dirname "$(as root sh -c 'ls /usr/lib/*-gnu/libc.so.6')")" --transform 's|^|usr/lib/|' -chf /var/tmp/libc.tar \
        libm.so.6 libdl.so.2 libpthread.so.0 libutil.so.1
    push library/python:3.12-slim '{"Env": ["PATH=/usr/local/bin:/usr/bin"]}' /home/demo1/base /var/tmp/{libc,python}.tar
    on outside openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=docker.io -days 2 \
        -addext 'subjectAltName=DNS:registry-1.docker.io' -keyout /srv/key -out /srv/certificate 2>/dev/null
    registry_script /srv/hub :443 REGISTRY_HTTP_TLS_CERTIFICATE=/srv/certificate REGISTRY_HTTP_TLS_KEY=/srv/key | on outside sh
    address=$(as root getent hosts registry.example.net | cut -d ' ' -f 1)
    for machine in head n1 n2; do
        on outside cat /srv/certificate | on $machine sh -c 'cat >>/etc/ssl/certs/ca-certificates.crt'
        on $machine sh -c "echo $address docker.io registry-1.docker.io >>/etc/hosts"
    done
    eventually 30 user curl -sf https://registry-1.docker.io/v2/
    run -0 guide_passes containers
    equal "$output" ""
}
