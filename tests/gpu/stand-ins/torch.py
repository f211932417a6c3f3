"""A stand-in for PyTorch, for trying tests/gpu/run without a GPU. It claims one from tests/e2e/nvml_stand_in.c."""
import os
import time
import types

uint8 = None


def claim(megabytes, percent):
    with open(f"/run/nvml/claims/{os.getpid()}", "w") as file:
        file.write(f"{os.environ['SLURM_JOB_GPUS']} {megabytes} {percent}")


class Tensor:
    def __init__(self, value):
        self.value = value

    def __matmul__(self, other):
        return Tensor(self.value ** 3)

    def sum(self):
        return self

    def item(self):
        return self.value


def ones(size, *_, device):
    claim(500, 0)
    return Tensor(size)


def empty(size, dtype, device):
    raise RuntimeError("CUDA out of memory. Tried to allocate 159.30 GiB")


def synchronize():
    claim(1600, 90)
    time.sleep(0.5)


cuda = types.SimpleNamespace(
    device_count=lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")),
    get_device_properties=lambda _: types.SimpleNamespace(total_memory=81559 << 20),
    synchronize=synchronize)
