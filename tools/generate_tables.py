"""Write core/cuda/tables/ from the headers that fetch_wheels.py unpacked."""

import argparse
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cuda_headers
from cuda_headers import CType, Declarations, Signature

PER_THREAD_SUFFIX = re.compile(r"_pt(sz|ds)$")


@dataclass(frozen=True)
class Library:
    name: str
    names: str
    # Each entry is parsed alone: the legacy cuBLAS header and the v2 one exclude each other.
    units: tuple[str, ...]
    # Each CUDA release that is read, with the number in the file's name there, such as 11 in libcusolver.so.11.
    majors: tuple[tuple[int, int], ...] = ((11, 11), (12, 12), (13, 13))
    # Macros that make the headers declare what the library exports.
    macros: tuple[str, ...] = ()


LIBRARIES = (
    Library(
        "driver",
        r"(PFN_)?cu[A-Z]",
        (
            "cuda.h cudaTypedefs.h cudaProfiler.h cudaProfilerTypedefs.h cudaGL.h cudaGLTypedefs.h"
            " cudaEGL.h cudaEGLTypedefs.h vdpau/vdpau.h cudaVDPAU.h cudaVDPAUTypedefs.h",
        ),
        macros=("__CUDA_API_VERSION_INTERNAL",),
    ),
    Library(
        "runtime",
        r"(__)?cuda[A-Z]",
        ("cuda_runtime_api.h cuda_profiler_api.h GL/gl.h cuda_gl_interop.h cuda_egl_interop.h cuda_vdpau_interop.h",),
    ),
    Library("cublas", r"cublas(?!Lt)[A-Z]", ("cublas.h", "cublas_v2.h cublasXt.h")),
    Library("cublaslt", r"cublasLt[A-Z]", ("cublasLt.h",)),
    Library(
        "cusolver",
        r"cusolver[A-Z]",
        ("cusolverDn.h cusolverSp.h cusolverSp_LOWLEVEL_PREVIEW.h cusolverRf.h",),
        majors=((11, 11), (12, 11), (13, 12)),
    ),
    Library("cudnn", r"cudnn[A-Z]", ("cudnn.h",), majors=((11, 8), (13, 9))),
    Library("cusparse", r"cusparse[A-Z]", ("cusparse.h",), majors=((11, 11), (12, 12), (13, 12))),
    Library("cufft", r"cufft[A-Z]", ("cufft.h cufftXt.h",), majors=((11, 10), (13, 12))),
    Library("curand", r"curand[A-Z]", ("curand.h",), majors=((13, 10),)),
    Library("nccl", r"nccl[A-Z]", ("nccl.h",), majors=((13, 2),)),
    Library("nvrtc", r"nvrtc[A-Z]", ("nvrtc.h",)),
    Library(
        "nvjitlink", r"nvJitLink[A-Z]", ("nvJitLink.h",), majors=((12, 12), (13, 13)), macros=("NVJITLINK_NO_INLINE",)
    ),
)

# A row: the function, the library's major from which the signature holds, and the signature.
Row = tuple[str, int, Signature]
Enums = dict[str, dict[int, str]]


def compiler_entry_points(wheels: Path) -> str:
    """The calls that nvcc emits. Their headers parse only under nvcc, so lift the declarations out as C."""
    headers = (*wheels.glob("nvidia/*/include/crt/host_runtime.h"), *wheels.glob("*/*/*/crt/device_functions.h"))
    pattern = re.compile(r'^extern (?:"C")?([\w *]+\b__cuda[A-Z]\w+\([^;{]*\));', re.MULTILINE)
    declarations = (found for header in headers for found in pattern.findall(header.read_text()))
    return "".join(re.sub(r"\s*=\s*\w+", "", declaration) + ";\n" for declaration in declarations)


def unit_source(library: Library, unit: str, wheels: Path) -> str:
    source = "".join(f"#define {macro}\n" for macro in library.macros)
    source += "".join(f"#include <{header}>\n" for header in ("stdio.h", *unit.split()))
    return source + (compiler_entry_points(wheels) if library.name == "runtime" else "")


def read_library(library: Library, wheels: Path) -> Declarations:
    merged = Declarations()
    for unit in library.units:
        found = cuda_headers.read(unit_source(library, unit, wheels), wheels, re.compile(library.names))
        merged.functions |= {PER_THREAD_SUFFIX.sub("", name): s for name, s in reversed(found.functions.items())}
        merged.pointer_typedefs |= found.pointer_typedefs
        merged.enums |= found.enums
    return merged


def shape(signature: Signature) -> list[tuple[str, int, str]]:
    """What the thunk and the decoder depend on. A new `const` or a renamed argument is no new signature."""
    return [(ctype.kind, ctype.size, ctype.enum) for ctype in signature.types()]


def merge_releases(library: Library, releases: list[Declarations]) -> list[Row]:
    variants: dict[str, list[Row]] = defaultdict(list)
    for (_, major), release in zip(library.majors, releases, strict=True):
        for name, signature in release.functions.items():
            rows = variants[name]
            if rows and shape(rows[-1][2]) == shape(signature):
                rows[-1] = (name, rows[-1][1], signature)
            elif rows and (rows[-1][1] == major or library.name == "driver"):
                raise ValueError(f"{name} changed, and the library's file name can't tell the signatures apart")
            else:
                rows.append((name, major if rows else 0, signature))
    return sorted((row for rows in variants.values() for row in with_cuda_10(rows)), key=lambda row: row[:2])


def with_cuda_10(rows: list[Row]) -> list[Row]:
    """CUDA 10 has no wheels. It took a cudaDataType where later releases take a cublasComputeType_t."""
    name, _, signature = rows[0]
    if not re.fullmatch(r"cublasGemm(Batched|StridedBatched)?Ex|cublasLtMatmulDescCreate", name):
        return rows
    data_type = CType("cudaDataType", "ENUM", 4, 4, "cudaDataType")
    parameters = tuple(
        (data_type if ctype.enum == "cublasComputeType" else ctype, argument)
        for ctype, argument in signature.parameters
        if argument != "scaleType"
    )
    return [(name, 0, Signature(signature.result, parameters)), (name, 11, signature), *rows[1:]]


def driver_procedures(typedefs: dict[str, Signature], rows: list[Row]) -> Iterator[str]:
    """Say which exported function cuGetProcAddress means by a base name and a version."""
    versions: dict[str, dict[int, Signature]] = defaultdict(dict)
    for typedef, signature in typedefs.items():
        if match := re.fullmatch(r"PFN_(\w+)_v(\d{4,})", typedef):
            versions[match[1]][int(match[2])] = signature
    exported = {name: signature for name, _, signature in rows}
    for base in sorted(versions):
        names = [name for name in (base, *(f"{base}_v{n}" for n in range(2, 10))) if name in exported]
        for version, signature in sorted(versions[base].items()):
            fitting = [name for name in names if shape(exported[name]) == shape(signature)]
            if not fitting:
                raise ValueError(f"no declared function has the signature of {base} at {version}")
            yield f"PROCEDURE({base}, {version}, {fitting[0]})"
            if len(fitting) > 1:
                names.remove(fitting[0])


def merge_enums(releases: Iterable[Declarations]) -> Enums:
    """Newer releases win, and so does the first of two names for one value."""
    values: dict[str, dict[str, int]] = defaultdict(dict)
    for release in releases:
        for enum, constants in release.enums.items():
            values[enum] = constants | {name: value for name, value in values[enum].items() if name not in constants}
    return {enum: {value: name for name, value in reversed(constants.items())} for enum, constants in values.items()}


def former_values(releases: Iterable[Declarations], enums: Enums) -> list[str]:
    """cuDNN 9 renumbered its statuses. The numbers that it gave up keep their old names."""
    former = {
        (enum, value): name
        for release in releases
        for enum, constants in release.enums.items()
        for name, value in reversed(constants.items())
        if value not in enums[enum] and enum.endswith("Status")
    }
    return [f"FORMER_VALUE({enum}, {name}, {value})" for (enum, value), name in sorted(former.items())]


def type_id(ctype: CType) -> str:
    return "_".join(re.findall(r"\w+", re.sub(r"\*|\[", " ptr ", ctype.spelling)))


def type_rows(signatures: Iterable[Signature]) -> list[str]:
    types: dict[str, CType] = {}
    for ctype in sorted({ctype for signature in signatures for ctype in signature.types()}):
        known = types.setdefault(type_id(ctype), ctype)
        if (known.kind, known.size, known.align) != (ctype.kind, ctype.size, ctype.align):
            raise ValueError(f"{ctype.spelling} names two types: {known} and {ctype}")
    return [
        f'TYPE({name}, "{ctype.spelling}", {ctype.kind}, {ctype.size}, {ctype.align}, {ctype.enum or "none"})'
        for name, ctype in sorted(types.items())
    ]


def function_row(row: Row) -> str:
    name, since, signature = row
    arguments = "".join(f" ARG({type_id(ctype)}, {argument})" for ctype, argument in signature.parameters)
    return f"FUNCTION({name}, {since}, {type_id(signature.result)},{arguments})"


def generate(wheels: Path) -> dict[str, list[str]]:
    tables: dict[str, list[str]] = {}
    signatures: list[Signature] = []
    everything: list[Declarations] = []
    for library in LIBRARIES:
        releases = [read_library(library, wheels / f"cuda{release}") for release, _ in library.majors]
        rows = merge_releases(library, releases)
        tables[library.name] = [function_row(row) for row in rows]
        signatures += (signature for _, _, signature in rows)
        everything += releases
        if library.name == "driver":
            typedefs = {name: s for release in releases for name, s in release.pointer_typedefs.items()}
            tables["procedures"] = list(driver_procedures(typedefs, rows))
    tables["functions"] = [f'#include "cuda/tables/{library.name}.def"' for library in LIBRARIES]
    tables["sizes"] = [f"TABLE({library.name.upper()}, {len(tables[library.name])})" for library in LIBRARIES]
    enums = merge_enums(everything)
    tables["types"] = type_rows(signatures)
    tables["enums"] = [f"ENUM({enum})" for enum in sorted(enums)]
    tables["values"] = [
        f"VALUE({enum}, {name}, {value})" for enum in sorted(enums) for value, name in sorted(enums[enum].items())
    ]
    tables["former_values"] = former_values(everything, enums)
    return tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", type=Path, help="the folder that fetch_wheels.py filled")
    parser.add_argument("out", type=Path, help="where the tables go")
    arguments = parser.parse_args()
    for name, rows in generate(arguments.wheels).items():
        lines = ["/* Generated by `make tables` from CUDA's headers. */", *rows, ""]
        (arguments.out / f"{name}.def").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
