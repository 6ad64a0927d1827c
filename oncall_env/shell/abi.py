"""bashkit's C interface for filesystems, `bashkit.FileSystem.v1`, spoken through ctypes.

Every operation is `u32 op(void *instance, Span path, argument, Error *error)` and returns 0 or 1.
"""

import ctypes
import errno
import os
from collections.abc import Callable
from ctypes import POINTER, Structure, c_bool, c_int64, c_size_t, c_uint8, c_uint32, c_uint64, c_void_p
from typing import Any

import bashkit

from oncall_env.shell.bridge import Bridge, Status

_CAPSULE_NAME = b"bashkit.FileSystem.v1"
# Any other errno is kind 0, and its message carries the meaning.
_ERROR_KINDS = {
    errno.ENOENT: 1,
    errno.EEXIST: 2,
    errno.EACCES: 3,
    errno.EINVAL: 4,
    errno.EISDIR: 5,
    errno.ENOTDIR: 6,
    errno.ENOTEMPTY: 7,
}


class _Span(Structure):
    _fields_ = (("start", c_void_p), ("length", c_size_t))


class _Error(Structure):
    _fields_ = (("kind", c_uint32), ("message", _Span))


class _Metadata(Structure):
    _fields_ = (
        ("kind", c_uint8),
        ("size", c_uint64),
        ("mode", c_uint32),
        ("modified", c_int64),
        ("modified_nanoseconds", c_uint32),
        ("created", c_int64),
        ("created_nanoseconds", c_uint32),
    )


class _Entry(Structure):
    _fields_ = (("name", _Span), ("metadata", _Metadata))


class _Handle(Structure):
    _fields_ = (
        ("version", c_uint32),
        ("reserved", c_uint32),
        ("instance", c_void_p),
        ("retain", c_void_p),
        ("release", c_void_p),
        ("operations", c_void_p),
    )


_lent: dict[int, object] = {}  # by address: memory that must live until bashkit hands it back


def _lend(data: bytes) -> _Span:
    buffer = bytearray(data or b"\0")
    address = ctypes.addressof(ctypes.c_char.from_buffer(buffer))
    _lent[address] = buffer
    return _Span(address, len(data))


def _take_back(_instance: int, span: _Span) -> None:
    _lent.pop(span.start, None)


def _bytes(span: _Span) -> bytes:
    return ctypes.string_at(span.start, span.length)


def _metadata(status: Status) -> _Metadata:
    return _Metadata(status.kind, status.size, status.mode, status.mtime, 0, status.mtime, 0)


def _lend_entries(listing: list[tuple[str, Status]]) -> _Span:
    entries = (_Entry * max(1, len(listing)))()
    names = [ctypes.create_string_buffer(name.encode()) for name, _ in listing]
    for index, (name, (_, status)) in enumerate(zip(names, listing, strict=True)):
        entries[index] = _Entry(_Span(ctypes.addressof(name), len(name) - 1), _metadata(status))
    _lent[ctypes.addressof(entries)] = (entries, names)
    return _Span(ctypes.addressof(entries), len(listing))


def _operation(argument_type: Any, serve: Callable[[Bridge, str, Any], None]) -> Any:
    def guarded(bridge: Bridge, path: _Span, argument: Any, error: Any) -> int:
        was_running = bridge.meter.pause()
        try:
            bridge.admit()
            serve(bridge, _bytes(path).decode(), argument)
        except OSError as failure:
            code = failure.errno or errno.EIO
        except BaseException as fault:  # ctypes would print it and carry on
            bridge.line.abort(fault)
            code = errno.EIO
        else:
            return 0
        finally:
            if was_running:
                bridge.meter.resume()
        error[0] = _Error(_ERROR_KINDS.get(code, 0), _lend(os.strerror(code).encode()))
        return 1

    return ctypes.CFUNCTYPE(c_uint32, ctypes.py_object, _Span, argument_type, POINTER(_Error))(guarded)


def _query(result_type: Any, ask: Callable[[Bridge, str], Any], convert: Callable[[Any], Any]) -> Any:
    def serve(bridge: Bridge, path: str, result: Any) -> None:
        result[0] = convert(ask(bridge, path))

    return _operation(POINTER(result_type), serve)


def _change(
    argument_type: Any, act: Callable[[Bridge, str, Any], None], convert: Callable[[Any], Any]
) -> Any:
    return _operation(argument_type, lambda bridge, path, argument: act(bridge, path, convert(argument)))


def _text(span: _Span) -> str:
    return _bytes(span).decode()


_free = ctypes.CFUNCTYPE(None, c_void_p, _Span)(_take_back)
_CALLBACKS = (  # in the order of the C table
    _query(_Span, Bridge.read, _lend),
    _change(_Span, Bridge.write, _bytes),
    _change(_Span, Bridge.append, _bytes),
    _change(c_bool, Bridge.mkdir, bool),
    _change(c_bool, Bridge.remove, bool),
    _query(_Metadata, Bridge.stat, _metadata),
    _query(_Span, Bridge.listdir, _lend_entries),
    _query(c_bool, Bridge.exists, bool),
    _change(_Span, Bridge.rename, _text),
    _change(_Span, Bridge.copy, _text),
    _change(_Span, Bridge.symlink, _text),
    _query(_Span, Bridge.readlink, lambda target: _lend(target.encode())),
    _change(c_uint32, Bridge.chmod, int),
    _free,
    _free,
)
_TABLE = (c_void_p * len(_CALLBACKS))(*(ctypes.cast(callback, c_void_p) for callback in _CALLBACKS))
# Retain and release do nothing, and must be native: they are also called while Python shuts down.
_DO_NOTHING = ctypes.cast(ctypes.pythonapi.Py_IsInitialized, c_void_p)
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def export(bridge: Bridge) -> bashkit.FileSystem:
    """The bridge as bashkit sees it. The caller keeps `bridge` alive for as long as that is in use."""
    handle = _Handle(1, 0, id(bridge), _DO_NOTHING, _DO_NOTHING, ctypes.addressof(_TABLE))
    return bashkit.FileSystem.from_capsule(_new_capsule(ctypes.addressof(handle), _CAPSULE_NAME, None))
