"""Finds the names and modules that a function's bytecode depends on."""

import dis
from collections.abc import Iterator
from types import CodeType

_LOAD_OPCODES = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_FROM_DICT_OR_DEREF"}
_CONSTANT_OPCODES = {"LOAD_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT"}


def _iterate_code_objects(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and, recursively, the code objects that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_code_objects(constant)


def find_external_names(code: CodeType) -> tuple[set[str], set[str]]:
    """Return the global and closure names that `code` reads, and those that it only updates."""
    read_names, written_names = set(), set()
    for code_object in _iterate_code_objects(code):
        instructions = _get_instructions(code_object)
        for index, instruction in enumerate(instructions):
            if instruction.opname not in _LOAD_OPCODES:
                continue
            if _is_write_only_use(instruction.argval, instructions[index + 1 : index + 4]):
                written_names.add(instruction.argval)
            else:
                read_names.add(instruction.argval)
    return read_names, written_names - read_names


def find_imports(code: CodeType) -> list[str]:
    """Return the modules that `code` imports at run time; relative names have leading dots."""
    modules = []
    for code_object in _iterate_code_objects(code):
        instructions = _get_instructions(code_object)
        for index, instruction in enumerate(instructions):
            if instruction.opname == "IMPORT_NAME":
                level, members = instructions[index - 2].argval, instructions[index - 1].argval
                module = "." * level + instruction.argval
                dot = "." if instruction.argval else ""
                modules += [module, *(f"{module}{dot}{member}" for member in members or ())]
    return modules


def _get_instructions(code: CodeType) -> list[dis.Instruction]:
    return [
        instruction
        for instruction in dis.get_instructions(code)
        if instruction.opname != "EXTENDED_ARG"
    ]


def _is_write_only_use(name: str, following: list[dis.Instruction]) -> bool:
    """Return whether a use is ``name.append(...)``, ``name += 1`` or ``name[0] += ...``.

    A log or a call counter changes during a run, but is not an input to it.
    """
    match [
        ("constant" if item.opname in _CONSTANT_OPCODES else item.opname, item.argval)
        for item in following
    ]:
        case [("LOAD_ATTR", "append"), *_]:
            return True
        case [("constant", _), ("BINARY_OP", _), ("STORE_GLOBAL" | "STORE_DEREF", target)]:
            return bool(target == name)
        case [("constant", _), ("COPY", 2), ("COPY", 2)]:
            return True
    return False
