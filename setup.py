"""Builds the ROS interfaces for pip, against the ROS wheels. colcon uses CMakeLists.txt alone.

They are made wherever they can be, unless this folder is being installed without the `ros` extra.
DRONE_MCP_NO_ROS=1 leaves them out, and DRONE_MCP_NO_ROS=0 stops where they cannot be made.
"""

import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from pathlib import Path

from setuptools import Command, Distribution, setup

ROOT = Path(__file__).resolve().parent
CACHE = ROOT / "build" / f"interfaces-{sys.implementation.cache_tag}"
SITE_PACKAGES = Path("lib", f"python{sysconfig.get_python_version()}", "site-packages")
SUBSETS = ("geographic_msgs", "mavros_msgs", "tf2_msgs")  # in the order of their dependencies
SOURCED = [Path(p) for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if p]


def provides(prefix: Path, package: str) -> bool:
    return (prefix / "share/ament_index/resource_index/packages" / package).exists()


def obstacle() -> str:
    """Why the interfaces cannot be built here, in one sentence, or nothing."""
    if (sys.platform, platform.machine(), platform.libc_ver()[0]) != ("linux", "x86_64", "glibc"):
        return (
            f"The ROS wheels run only on x86-64 Linux with glibc, not on {platform.platform()}: "
            "for real vehicles, build with colcon on ROS 2 Jazzy or newer."
        )
    for prefix in SOURCED:
        if provides(prefix, "rclpy") and not any((prefix / SITE_PACKAGES).glob("ros_rclpy-*")):
            return (
                f"The ROS 2 in {prefix} is sourced and must not be mixed with the ROS wheels: "
                "build with colcon (docs/install.md), or use a shell that has not sourced it."
            )
    for variable, default in (("CC", "cc"), ("CXX", "c++")):
        compiler = (os.environ.get(variable) or default).split()[0]
        if not shutil.which(compiler):
            return (
                f"The ROS interfaces need a C and C++ compiler, and `{compiler}` is missing: "
                "install one, for example with `sudo apt install g++`."
            )
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        return (
            "The ROS interfaces need Python's headers, which are missing: install them, for "
            f"example with `sudo apt install python{sysconfig.get_python_version()}-dev`."
        )
    return ""


def installed_without_the_extra() -> bool:
    """Whether the installer's command names this folder, and not `ros` among its extras.

    No installer tells a build its extras, and compiling takes minutes. A wheel, a git URL or a
    file of requirements may be meant for the extra, and so may an environment that has rclpy.
    """
    installer = Path(f"/proc/{os.getppid()}")
    if Path(sysconfig.get_path("platlib"), "rclpy").exists() or not installer.exists():
        return False
    words = os.fsdecode((installer / "cmdline").read_bytes()).replace("=", "\0").split("\0")
    named = (word.partition("[") for word in words if word)
    extras = [rest for path, _, rest in named if (installer / "cwd" / path).resolve() == ROOT]
    installs = "install" in words or "--from" in words
    return installs and bool(extras) and not any("ros" in word for word in extras)


def wheels_prefix() -> Path:
    """Where the generators are: in an isolated build, that is not sys.prefix."""
    spec = importlib.util.find_spec("rosidl_adapter")
    if spec is None or spec.origin is None:
        sys.exit("The ROS generators are missing: install without --no-build-isolation.")
    return Path(spec.origin).parents[len(SITE_PACKAGES.parts) + 1]


def digest(source: Path) -> str:
    files = [ROOT / "cmake/interfaces.cmake"]
    for kind in ("msg", "srv", "action"):
        files += sorted(source.glob(f"{kind}/*.{kind}"))
    return hashlib.sha256(b"".join(f.name.encode() + f.read_bytes() for f in files)).hexdigest()


def build_package(name: str, source: Path, underlays: list[Path]) -> Path:
    """Builds one package's interfaces, unless the cache has them, and returns their prefix."""
    prefix, work = CACHE / name, CACHE / f"{name}.work"
    stamp, wanted = prefix / "digest", digest(source)
    if stamp.exists() and stamp.read_text() == wanted:
        return prefix
    print(f"Generating and compiling the interfaces of {name}", flush=True)
    for folder in (prefix, work):
        shutil.rmtree(folder, ignore_errors=True)
    search_path = os.pathsep.join(map(str, underlays))
    environment = os.environ | {
        "AMENT_PREFIX_PATH": search_path,
        "CMAKE_PREFIX_PATH": search_path,
        "PATH": f"{wheels_prefix() / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
    }
    settings = {
        "AMENT_CMAKE_ENVIRONMENT_PARENT_PREFIX_PATH_GENERATION": "OFF",
        "BUILD_SHARED_LIBS": "ON",
        "BUILD_TESTING": "OFF",
        "CMAKE_C_FLAGS": "-O1 -w",
        "CMAKE_CXX_FLAGS": "-O1 -w",
        "CMAKE_INSTALL_PREFIX": prefix,
        "PYTHON_INSTALL_DIR": SITE_PACKAGES,
        "PYTHON_INTERFACES_ONLY": "ON",
        "Python3_EXECUTABLE": sys.executable,
    }
    for arguments in (
        ["-G", "Ninja", "-S", source, "-B", work, *(f"-D{k}={v}" for k, v in settings.items())],
        ["--build", work, "--target", "install"],
    ):
        result = subprocess.run(
            ["cmake", *arguments], env=environment, capture_output=True, text=True
        )
        if result.returncode:
            sys.exit(f"{result.stdout}{result.stderr}\nThe interfaces of {name} did not build.")
    shutil.rmtree(work)
    stamp.write_text(wanted)
    return prefix


def build_interfaces() -> list[Path]:
    """Builds ours, and a subset of each package whose real one is not sourced."""
    import fcntl  # which Windows lacks

    missing = [name for name in SUBSETS if not any(provides(p, name) for p in SOURCED)]
    sources = {name: ROOT / "compat" / name for name in missing} | {"drone_mcp": ROOT}
    built: list[Path] = []
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, source in sources.items():
            built.append(build_package(name, source, [*built, wheels_prefix(), *SOURCED]))
    return built


class BuildInterfaces(Command):
    """Fills the cache, showing the progress that an installer would hide."""

    user_options = []  # noqa: RUF012

    def initialize_options(self) -> None:
        pass

    def finalize_options(self) -> None:
        pass

    def run(self) -> None:
        build_interfaces()


class InstallData(BuildInterfaces):
    """Adds the generated code. Unlike build_ext, this step reaches editable wheels too."""

    def initialize_options(self) -> None:
        self.install_dir: str | None = None

    def run(self) -> None:
        install = self.get_finalized_command("install")
        data = Path(self.install_dir or install.install_data)
        for prefix in build_interfaces():
            package = prefix / SITE_PACKAGES / prefix.name
            for file in (*package.rglob("*.py"), *package.glob("*.so")):
                if file != CACHE / "drone_mcp" / SITE_PACKAGES / "drone_mcp/__init__.py":
                    self.place(file, Path(install.install_lib, file.relative_to(package.parent)))
            # The wheels' start-up hook puts <prefix>/lib on the library path.
            for library in prefix.glob("lib/*.so"):
                self.place(library, data / "lib" / library.name)
        for folder, files in self.distribution.data_files:
            for file in map(Path, files):
                self.place(file, data / folder / file.name)

    def place(self, file: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target)

    def get_outputs(self) -> list[str]:
        return []


class BinaryDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True

    def has_data(self) -> bool:
        """The name by which an editable build asks whether to run install_data."""
        return True


def ros_options() -> dict[str, object]:
    """Without them, the package still flies its simulator, in one process."""
    no_ros = os.environ.get("DRONE_MCP_NO_ROS")
    if no_ros == "1":
        return {}
    if why_not := obstacle():
        if no_ros == "0":
            sys.exit(why_not)
        print(f"{why_not} Building without ROS, for simulation only.", file=sys.stderr)
        return {}
    if no_ros != "0" and installed_without_the_extra():
        return {}
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]
    # The Makefile asks for the name only to have the machine checked, before anything is installed.
    needed = importlib.util.find_spec("rosidl_adapter") is None and "--name" not in sys.argv
    return {
        "cmdclass": {"build_interfaces": BuildInterfaces, "install_data": InstallData},
        "distclass": BinaryDistribution,
        # A plain path entry: the import hook of the default mode loses to the generated folder.
        "options": {"editable_wheel": {"mode": "compat"}},
        "setup_requires": groups["generators"] if needed else [],
    }


setup(
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/drone_mcp"]),
        ("share/drone_mcp", ["package.xml"]),
        ("share/drone_mcp/config", [f"config/{f.name}" for f in ROOT.glob("config/*.*")]),
    ],
    **ros_options(),
)
