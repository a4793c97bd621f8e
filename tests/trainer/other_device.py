"""A second device, for machines without a GPU. It computes on the CPU, and refuses what CUDA refuses:
mixing devices in one operation, and NumPy views. It says nothing of CUDA's own kernels."""

import sys

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE, CPU, aten = torch.device("meta"), torch.device("cpu"), torch.ops.aten
INDEXING = (aten.index.Tensor, aten.index_put_.default, aten.index_put.default, aten._index_put_impl_.default)


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        tensor = cls._make_wrapper_subclass(cls, values.shape, device=DEVICE, **layout)
        tensor.values_ = values
        return tensor

    def tolist(self):
        return self.values_.tolist()

    def new_tensor(self, data):
        return Elsewhere(self.values_.new_tensor(data))

    def __reduce_ex__(self, protocol):
        return self.values_.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        return torch.nn.Parameter(copy) if isinstance(self, torch.nn.Parameter) else copy

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        may_mix = operation is aten.copy_.default or (operation in INDEXING and isinstance(args[0], cls))
        if not may_mix and any(each.ndim and not isinstance(each, cls) for each in tensors):
            raise RuntimeError(f"{operation} got tensors on two devices")
        plain_args, plain = tree_map_only(cls, lambda each: each.values_, (args, kwargs or {}))
        leaves = plain.get("device") == CPU
        result = operation(*plain_args, **plain | ({"device": CPU} if "device" in plain else {}))
        if operation._schema.is_mutable:
            return None if result is None else (kwargs or {}).get("out", args[0])
        return result if leaves else tree_map_only(torch.Tensor, cls, result)


class OtherDevice(TorchDispatchMode):
    def __init__(self, monkeypatch):
        """As CUDA does, it has the fused optimiser and the operations on lists."""
        super().__init__()
        monkeypatch.setattr(sys.modules["torch.optim.adam"], "_device_dtype_check_for_fused", lambda *_: None)
        monkeypatch.setattr("torch.nn.utils.clip_grad._device_has_foreach_support", lambda _: True)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if kwargs.get("device") == DEVICE and not types:
            return Elsewhere(operation(*args, **kwargs | {"device": CPU}))
        return operation(*args, **kwargs)
