"""Read function signatures and enums from CUDA's headers, through libclang."""

import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from clang.cindex import Cursor, CursorKind, Diagnostic, Index, Type, TypeKind

UNSIGNED = {TypeKind.BOOL, TypeKind.UCHAR, TypeKind.USHORT, TypeKind.UINT, TypeKind.ULONG, TypeKind.ULONGLONG}
SIGNED = {TypeKind.SHORT, TypeKind.INT, TypeKind.LONG, TypeKind.LONGLONG}
FLOATING = {TypeKind.FLOAT, TypeKind.DOUBLE}
ARRAYS = {TypeKind.INCOMPLETEARRAY, TypeKind.CONSTANTARRAY}
LARGEST_STRUCT_IN_REGISTERS = 16
STAND_IN_HEADERS = Path(__file__).parent / "stand_in_headers"
# Integers to the compiler, addresses to a reader.
ADDRESS_TYPES = re.compile(r"CUdeviceptr|CUmemGenericAllocationHandle")


@dataclass(frozen=True, order=True)
class CType:
    spelling: str
    kind: str
    size: int
    align: int
    enum: str = ""


@dataclass(frozen=True)
class Signature:
    result: CType
    parameters: tuple[tuple[CType, str], ...]

    def types(self) -> tuple[CType, ...]:
        return (self.result, *(ctype for ctype, _ in self.parameters))


@dataclass
class Declarations:
    functions: dict[str, Signature] = field(default_factory=dict)
    pointer_typedefs: dict[str, Signature] = field(default_factory=dict)
    enums: dict[str, dict[str, int]] = field(default_factory=dict)


def leaves(ctype: Type) -> Iterator[Type]:
    ctype = ctype.get_canonical()
    if ctype.kind == TypeKind.RECORD:
        for member in ctype.get_fields():
            yield from leaves(member.type)
    elif ctype.kind in ARRAYS:
        yield from leaves(ctype.element_type)
    else:
        yield ctype


def struct_kind(ctype: Type) -> str:
    floating = [leaf.kind in FLOATING for leaf in leaves(ctype)]
    if floating == [True, True]:
        return "COMPLEX"
    if any(floating) and ctype.get_size() <= LARGEST_STRUCT_IN_REGISTERS:
        raise ValueError(f"{ctype.spelling} goes by value in registers that core/cuda/abi.c does not describe")
    return "DIM3" if ctype.spelling.endswith("dim3") else "STRUCT"


def kind_of(ctype: Type, spelling: str) -> str:
    if ctype.kind == TypeKind.POINTER:
        return "STRING" if ctype.spelling.startswith("const char *") and ctype.spelling.count("*") == 1 else "POINTER"
    if ADDRESS_TYPES.match(spelling):
        return "POINTER"
    if ctype.kind == TypeKind.RECORD:
        return struct_kind(ctype)
    kinds = {
        "VOID": {TypeKind.VOID},
        "CHAR": {TypeKind.CHAR_S, TypeKind.CHAR_U, TypeKind.SCHAR},
        "ENUM": {TypeKind.ENUM},
        "SIGNED": SIGNED,
        "UNSIGNED": UNSIGNED,
        "FLOAT": FLOATING,
    }
    for name, members in kinds.items():
        if ctype.kind in members:
            return name
    raise ValueError(f"no kind of argument fits {spelling}")


def describe(declared: Type, enums: dict[str, dict[str, int]]) -> CType:
    """Describe a parameter or result, and add its enum, if it has one, to `enums`."""
    spelling = re.sub(r"\b(enum|struct|union) |\b(__)?restrict\b", "", declared.spelling).strip()
    ctype = declared.get_canonical()
    if ctype.kind in ARRAYS or ctype.kind == TypeKind.FUNCTIONPROTO:
        return CType(spelling, "POINTER", 8, 8)
    if "*" not in spelling:
        spelling = spelling.removeprefix("const ")
    kind = kind_of(ctype, spelling)
    if kind == "VOID":
        return CType(spelling, kind, 0, 1)
    enum = ""
    if kind == "ENUM":
        enum = re.sub(r"(_t|_enum)$", "", ctype.spelling.split()[-1])
        enum = "CUresult" if ctype.spelling.endswith("cudaError_enum") else enum
        constants = (c for c in ctype.get_declaration().get_children() if c.kind == CursorKind.ENUM_CONSTANT_DECL)
        enums[enum] = enums.get(enum) or {constant.spelling: constant.enum_value for constant in constants}
    return CType(spelling, kind, ctype.get_size(), ctype.get_align(), enum)


def signature(cursor: Cursor, function: Type, enums: dict[str, dict[str, int]]) -> Signature:
    parameters = [child for child in cursor.get_children() if child.kind == CursorKind.PARM_DECL]
    if function.kind == TypeKind.FUNCTIONPROTO and function.is_function_variadic():
        raise ValueError(f"{cursor.spelling} is variadic, so the thunk can't know what to pass on")
    described = ((describe(p.type, enums), p.spelling or f"arg{i}") for i, p in enumerate(parameters))
    return Signature(describe(function.get_result(), enums), tuple(described))


@cache
def compiler_headers() -> str:
    """The libclang wheel has no stddef.h of its own."""
    return subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()


def opened_to_c(wheels: Path) -> list[tuple[str, str]]:
    """cuBLAS shows its half-precision functions to C++ alone, for the sake of two types that it only points to."""
    types = "typedef struct __half __half; typedef struct __nv_bfloat16 __nv_bfloat16;\n"
    guard = re.compile(r"#if defined\(__cplusplus\)(?=\s+(CUBLASAPI )?cublasStatus_t)")
    return [(str(h), types + guard.sub("#if 1", h.read_text())) for h in wheels.glob("nvidia/*/include/cublas_api.h")]


def include_flags(wheels: Path) -> list[str]:
    return [f"-I{folder}" for folder in (*sorted(wheels.glob("nvidia/*/include")), STAND_IN_HEADERS)]


def parse(source: str, wheels: Path) -> Cursor:
    arguments = ["-xc", "-w", *include_flags(wheels), "-isystem", compiler_headers()]
    unit = Index.create().parse("api.c", arguments, unsaved_files=[("api.c", source), *opened_to_c(wheels)])
    errors = [str(problem) for problem in unit.diagnostics if problem.severity >= Diagnostic.Error]
    if errors:
        raise ValueError("\n".join(errors))
    return unit.cursor


def read(source: str, wheels: Path, wanted: re.Pattern[str]) -> Declarations:
    """Parse `source` against the unpacked `wheels`, and keep the declarations whose names match `wanted`."""
    found = Declarations()
    for cursor in parse(source, wheels).get_children():
        if not wanted.match(cursor.spelling):
            continue
        if cursor.kind == CursorKind.FUNCTION_DECL and not cursor.is_definition():
            found.functions[cursor.spelling] = signature(cursor, cursor.type, found.enums)
        elif cursor.kind == CursorKind.TYPEDEF_DECL and cursor.spelling.startswith("PFN_"):
            function = cursor.underlying_typedef_type.get_pointee()
            found.pointer_typedefs[cursor.spelling] = signature(cursor, function, found.enums)
    return found
