"""scripts/setup.sh on made-up machines, whose package managers only note what they are asked."""

import shutil
import subprocess
import unittest
from pathlib import Path

from harness import ROOT, Case

TOOLS = "sh cat cmp cp dirname env mkdir mv rm sed touch tr make nproc uname find printf".split()
TOOLS += ["realpath", "sort", "grep"]


@unittest.skipIf(Path("/usr/bin/nvcc").exists(), "set-up would find the CUDA in /usr")
class SetUp(Case):
    def setUp(self):
        super().setUp()
        self.bin = self.folder / "bin"
        self.bin.mkdir()
        for tool in TOOLS:
            (self.bin / tool).symlink_to(shutil.which(tool))
        for name in ("Makefile", "environment.yml"):
            shutil.copy(ROOT / name, self.folder)
        for name in ("scripts", "bench", "kernels/cuda", "tests/cudasim", "tests/fuzz"):
            shutil.copytree(ROOT / name, self.folder / name)
        self.mock("g++", "")
        self.mock("cc", "cat >/dev/null")
        self.mock("id", "echo 1000")
        self.mock("gnuplot", "")
        self.mock("python3", "")
        # Jansson is missing until something has installed it.
        self.mock("pkg-config", '[ "$2" != jansson ] || [ -e installed ]')

    def mock(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def mock_installer(self, name):
        self.mock(name, f'echo {name} "$@" >>asked; touch installed; mkdir -p .deps/bin')

    def make(self, route, *goal, **variables):
        return subprocess.run(
            ["make", f"DEPS={route}", *(goal or ["build/flags"])],
            cwd=self.folder,
            env={"PATH": str(self.bin), "CUDA_HOME": str(self.folder / "cuda"), **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def asked(self):
        path = self.folder / "asked"
        return path.read_text() if path.exists() else ""

    def test_apt_is_used_through_sudo_and_only_once(self):
        self.mock_installer("apt-get")
        self.mock("sudo", '[ "$1" = -n ] || exec "$@"')
        said = self.make("auto").stderr
        self.assertIn("missing: libjansson-dev\n", said)
        self.assertIn("CUDA is left out: no nvcc", said)
        self.make("auto")
        self.assertEqual(self.asked().count("--no-install-recommends libjansson-dev\n"), 1)

    def test_without_root_conda_is_used_and_kept(self):
        for tool in ("apt-get", "micromamba"):
            self.mock_installer(tool)
        for _ in range(2):
            self.make("auto")
        self.assertRegex(self.asked(), r"\Amicromamba create .* --file environment.yml\n\Z")
        self.assertIn(".deps/bin/gcc", (self.folder / "build" / "deps.mk").read_text())

    def test_what_cannot_or_may_not_be_installed_stops_make_with_advice(self):
        self.mock_installer("apt-get")
        for route, said in [
            ("none", "sudo apt-get install libjansson-dev"),
            ("auto", "put micromamba, mamba or conda on PATH"),
            ("pip", "it takes auto, apt, conda or none"),
        ]:
            done = self.make(route)
            self.assertIn(said, done.stderr)
            self.assertEqual((done.returncode, self.asked()), (2, ""))
            self.assertFalse((self.folder / "build" / "flags").exists())

    def test_sudo_make_install_keeps_only_a_set_up_that_was_good_for_a_sweep(self):
        def sets_up(*more):
            (self.folder / "installed").unlink()
            said = self.make("auto", "--old-file=all", "install", *more, SUDO_USER="a").stderr
            (self.folder / "installed").touch()
            return "missing: libjansson-dev" in said

        (self.folder / "installed").touch()
        self.make("auto")
        self.assertTrue(sets_up())
        self.make("auto", "--old-file=all", "ready")
        self.assertFalse(sets_up())
        self.assertTrue(sets_up("CUDA=off"))

    def put(self, prefix, files):
        for name in files.split():
            (self.folder / prefix / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / prefix / name).touch()

    def toolkit(self, prefix, version="13.0", archs="75 90 100", below=""):
        self.put(
            prefix, f"bin/nvcc {below}include/cuda_runtime_api.h {below}lib/libcudart_static.a"
        )
        self.put(prefix, f"{below}include/curand.h {below}lib/libcurand.so.10")
        listed = f"printf 'sm_%s\\n' {archs}"
        script = f'[ "$1" = --version ] && echo "tools, release {version}, V1" || {listed}'
        self.mock(self.folder / prefix / "bin/nvcc", script)

    def gpu(self, capability, cuda):
        self.mock("nvidia-smi", f'[ "$1" ] && echo {capability} || echo "| CUDA Version: {cuda} |"')

    def found(self):
        return (self.folder / "build" / "deps.mk").read_text().replace(f"{self.folder}/", "")

    def test_cudnn_is_found_in_a_toolkit_a_conda_environment_or_pips_folders(self):
        self.put(".", "installed")
        self.toolkit("cuda", below="targets/x86_64-linux/")
        self.assertIn("CUDA is left out: cuDNN 9 was not found", self.make("none").stderr)
        self.mock("python3", f"echo {self.folder}/site/nvidia/cudnn")
        for prefix in ("site/nvidia/cudnn", "env", "cuda"):
            self.put(prefix, "include/cudnn_graph.h lib/libcudnn.so.9")
            self.make("none", CONDA_PREFIX=str(self.folder / "env"))
            self.assertIn(f" {prefix}/lib/libcudnn.so.9 -Wl,-rpath,{prefix}/lib ", self.found())
        self.assertIn("CUDA_ARCHS_HERE := 75\n", self.found())
        self.gpu("10.3", "13.0")
        self.make("none")
        self.assertIn("CUDA_ARCHS_HERE := 100 \n", self.found())
        self.assertIn(
            "CUDA is left out: CUDA=off", self.make("none", "build/flags", CUDA="off").stderr
        )

    def test_a_sweep_on_a_gpu_installs_cuda_or_stops_with_the_command(self):
        self.put(".", "installed")
        self.toolkit("cuda")
        self.gpu("7.0", "13.0")
        self.assertEqual(self.make("auto").returncode, 0)
        stopped = self.make("auto", "sweep")
        self.assertEqual(stopped.returncode, 2)
        self.assertIn("which needs CUDA 12", stopped.stderr)
        self.assertRegex(stopped.stderr, "micromamba create .*<=12.9,<14' 'cudnn>=9,<9.11'")
        self.toolkit("fetched", "12.9", "50 70 90")
        self.put("fetched", "lib/libcudnn.so.9")
        (self.folder / "fetched/include/cudnn_graph.h").write_text("#define CUDNN_GRAPH_MINOR 10\n")
        self.mock("micromamba", 'echo "$@" >>asked; cp -r fetched .deps-cuda')
        for _ in range(2):
            self.make("auto", "sweep")
        self.assertEqual(self.asked().count("cuda-nvcc"), 1)
        self.assertIn("NVCC := .deps-cuda/bin/nvcc", self.found())

    def test_a_toolkit_or_cudnn_that_this_machine_cannot_run_is_passed_over(self):
        self.put(".", "installed")
        self.toolkit("cuda")
        self.put("cuda", "include/cudnn_graph.h lib/libcudnn.so.9")
        self.gpu("8.6", "12.4")
        self.assertIn("the driver runs only up to 12.4", self.make("none", "gpu-check").stderr)
        self.toolkit("env", "12.1", "70 86")
        conda = {"CONDA_PREFIX": str(self.folder / "env")}
        self.make("none", **conda)
        self.assertIn("NVCC := env/bin/nvcc", self.found())
        self.gpu("7.0", "12.4")
        self.assertIn("cuDNN 9, up to 9.10, was not found", self.make("none", **conda).stderr)
