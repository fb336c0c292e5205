"""The cycles of the convolution's inner loop on other processors, by llvm-mca's models of them.

    python -m tests.benchmarks.inner_loop

The models know no caches, so these are the fewest cycles that the loop can take.
"""

import re
import subprocess

from llvmlite import binding, ir

from edge.vision.network.tile import Tile, emit_sums, unit_of
from edge.vision.ops.vector_code import I64, Code

# The target, the processor, its features, and llvm-mca's model of it.
PROCESSORS = (
    ("aarch64-linux-gnu", "cortex-a72", "+neon", "cortex-a72"),
    ("aarch64-linux-gnu", "cortex-a76", "+dotprod", "neoverse-n1"),
    ("x86_64-linux-gnu", "znver2", "+avx2", "znver2"),
    ("x86_64-linux-gnu", "icelake-server", "+avx512vnni", "icelake-server"),
)
TURNS = 200


def compiled_tile(triple, cpu, features):
    module = ir.Module()
    module.triple = triple
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64] * len(Tile._fields)), "tile")
    code = Code(function.append_basic_block())
    emit_sums(code, unit_of(triple, cpu, features), Tile(*function.args))
    code.ret_void()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu=cpu, features=features, opt=3)
    parsed = binding.parse_assembly(str(module))
    parsed.data_layout = str(machine.target_data)
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(parsed, passes)
    return machine.emit_assembly(parsed)


def main():
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for triple, cpu, features, model in PROCESSORS:
        blocks = re.split(r"\n\.LBB\w+:|\n\s+(?:b\.\w+|j\w+|cbn?z)\s.*", compiled_tile(triple, cpu, features))
        loop = max(blocks, key=lambda block: len(re.findall("smull|sdot|vpdpbusd|vpmaddubsw", block)))
        command = ["llvm-mca", f"-mtriple={triple}", f"-mcpu={model}", f"-iterations={TURNS}"]
        report = subprocess.run(command, input=loop, capture_output=True, text=True, check=True).stdout
        unit = unit_of(triple, cpu, features)
        products = 4 * unit.quads * unit.channels * unit.positions
        cycles = int(re.search(r"Total Cycles:\s+(\d+)", report)[1]) / TURNS
        print(
            f"{cpu}: {cycles * 320 / products:.1f} cycles for 320 multiply-adds, {loop.count('sp')} uses of the stack"
        )


if __name__ == "__main__":
    main()
