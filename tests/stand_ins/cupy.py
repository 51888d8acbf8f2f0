"""What prinax needs of CuPy 13.6, on NumPy, with two pretended cards and CuPy's restrictions.

An array has no `mT`, never becomes NumPy's unasked, does not mix with NumPy's, and can be computed
with only while its card is the current one. The real array-api-compat adapts this module.
"""

import sys
import threading
from types import ModuleType, SimpleNamespace

import numpy

_current = threading.local()
uploads, downloads = [], []  # the shape and dtype of each transfer


class Device:
    def __init__(self, device=None):
        self.id = getattr(_current, "id", 0) if device is None else getattr(device, "id", device)

    def __enter__(self):
        self._before, _current.id = Device().id, self.id

    def __exit__(self, *_):
        _current.id = self._before

    def __eq__(self, other):
        return self.id == other.id

    def __repr__(self):
        return f"<CUDA Device {self.id}>"


def _bare(value):
    if isinstance(value, numpy.ndarray):
        raise TypeError("Unsupported type <class 'numpy.ndarray'>")
    if isinstance(value, list | tuple):
        return type(value)(map(_bare, value))
    if isinstance(value, ndarray) and value.device != Device():
        raise ValueError(f"The array is on {value.device}, and the current one is {Device()}")
    return value._values if isinstance(value, ndarray) else value


def _wrapped(result):
    if isinstance(result, tuple):
        return tuple(map(_wrapped, result))
    return ndarray(result) if isinstance(result, numpy.ndarray | numpy.generic) else result


def _on_card(function):
    def call(*arguments, **named):
        named = {name: _bare(value) for name, value in named.items()}
        return _wrapped(function(*_bare(arguments), **named))

    return call


class ndarray:
    __array_ufunc__ = None

    def __init__(self, values, device=None):
        self._values, self.device = numpy.asarray(values), Device(device)
        self.shape, self.dtype, self.ndim, self.size = (
            getattr(self._values, name) for name in ("shape", "dtype", "ndim", "size")
        )

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __len__(self):
        return len(self._values)

    def __getitem__(self, key):
        return ndarray(self._values[_bare(key)], self.device)

    @property
    def T(self):
        return ndarray(self._values.T, self.device)

    def get(self):
        downloads.append((self.shape, self.dtype))
        return self._values.copy()


for _name in "add sub mul truediv floordiv mod pow matmul and or xor".split():  # noqa: SIM905
    for _method in f"__{_name}__", f"__r{_name}__", f"__i{_name}__":
        setattr(ndarray, _method, _on_card(getattr(numpy.ndarray, _method)))
for _name in "lt le gt ge eq ne neg abs invert bool int float setitem".split():  # noqa: SIM905
    setattr(ndarray, f"__{_name}__", _on_card(getattr(numpy.ndarray, f"__{_name}__")))
for _name in "astype", "copy", "reshape", "sum", "mean", "any", "all":
    setattr(ndarray, _name, _on_card(getattr(numpy.ndarray, _name)))


def asarray(values, dtype=None):
    if not isinstance(values, ndarray):
        uploads.append((numpy.shape(values), numpy.asarray(values).dtype))
        return ndarray(numpy.array(values, dtype))
    return ndarray(numpy.asarray(values._values, dtype))


_COMPUTING = """
abs all any arange arccos arccosh arcsin arcsinh arctan arctan2 arctanh argmax argmin argsort
broadcast_arrays broadcast_to concatenate conj count_nonzero cumsum
empty empty_like einsum exp exp2 expand_dims expm1 eye
flip full full_like invert isfinite isinf isnan left_shift log log10 log1p log2 logical_and
logical_not logical_or matmul max maximum mean min minimum moveaxis nonzero ones ones_like power
reshape right_shift round sign sort sqrt stack std sum swapaxes take take_along_axis transpose triu
var where zeros zeros_like
"""
_SAME = """
bool_ int8 int16 int32 int64 intp uint8 uint16 uint32 uint64 float16 float32 float64 complex64
complex128 integer signedinteger unsignedinteger floating complexfloating number
dtype finfo iinfo issubdtype result_type nan inf pi newaxis
"""
globals().update({name: _on_card(getattr(numpy, name)) for name in _COMPUTING.split()})
globals().update({name: getattr(numpy, name) for name in _SAME.split()})

cuda = SimpleNamespace(
    Device=Device, is_available=lambda: True, runtime=SimpleNamespace(getDeviceCount=lambda: 2)
)
__path__ = []
for _name in "linalg", "fft", "cuda.device":
    sys.modules[f"cupy.{_name}"] = ModuleType(f"cupy.{_name}")
sys.modules["cupy.cuda"], sys.modules["cupy.cuda.device"].Device = cuda, Device
linalg = sys.modules["cupy.linalg"]
for _name in "cholesky", "eigh", "inv", "lstsq", "norm", "qr", "solve", "svd":
    setattr(linalg, _name, _on_card(getattr(numpy.linalg, _name)))
