"""A system-call filter that keeps sandboxed code to one process and to memory that its limit counts."""

import errno
import platform
import struct

# The audit code, then the numbers of clone and mmap, then those of fork, vfork, memfd_create and shmget.
_MACHINES = {"x86_64": (0xC000003E, 56, 9, (57, 58, 319, 29)), "aarch64": (0xC00000B7, 220, 222, (279, 194))}
_NEWER_CALLS = (435, 447)
"""clone3 and memfd_secret. Told that there is no clone3, the C library uses clone, whose flags a filter can read."""
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT, _FOURTH_ARGUMENT = 0, 4, 16, 40
_CLONE_THREAD, _MAP_SHARED_OR_GROWSDOWN, _X32_CALLS = 0x10000, 0x101, 0x40000000


def one_process_filter() -> bytes | None:
    """The classic BPF program that bubblewrap's --seccomp takes; None on a processor that is not listed."""
    if platform.machine() not in _MACHINES:
        return None
    machine, clone, mmap, refused = _MACHINES[platform.machine()]
    # An instruction is: what to do, how many to skip if true, how many if false, and the operand.
    allow, deny, absent = ((_RETURN, 0, 0, x) for x in (0x7FFF0000, 0x50000 | errno.EPERM, 0x50000 | errno.ENOSYS))
    program = [(_LOAD, 0, 0, _MACHINE), (_IF_EQUAL, 1, 0, machine), deny]
    program += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32_CALLS), deny]
    for number in (*refused, *_NEWER_CALLS):
        program += [(_IF_EQUAL, 0, 1, number), absent if number in _NEWER_CALLS else deny]
    program += [(_IF_EQUAL, 0, 4, clone), (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    program += [(_IF_ANY_BIT, 0, 1, _CLONE_THREAD), allow, deny]
    program += [(_IF_EQUAL, 0, 3, mmap), (_LOAD, 0, 0, _FOURTH_ARGUMENT)]
    program += [(_IF_ANY_BIT, 0, 1, _MAP_SHARED_OR_GROWSDOWN), deny, allow]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)
