"""From a file or a text to the `<robot>` element, with xacro expanded and oversized input refused."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from velocity_kinematics.errors import UrdfError

MAX_BYTES = 32_000_000


def read_robot_element(path: Path, xacro_args: Mapping[str, str]) -> ElementTree.Element:
    """The root of a URDF file, or of what a `.xacro` file expands to."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UrdfError(f"cannot read {path}: {error.strerror}") from None
    robot = parse_robot_element(content, path.name)
    if path.suffix.lower() == ".xacro":
        return parse_robot_element(_expand(robot, path, xacro_args), path.name)
    if xacro_args:
        raise UrdfError(f"xacro arguments were given, but {path.name} is not a .xacro file")
    return robot


def parse_robot_element(content: str | bytes, source: str) -> ElementTree.Element:
    """The root of a URDF. Nothing in it is expanded or run."""
    if len(content) > MAX_BYTES:
        raise UrdfError(f"{source} is larger than the limit of {MAX_BYTES // 1_000_000} MB")
    # XML allows nothing above its declaration, but ROS's own parser lets blank lines through.
    text = content.lstrip()
    if not text:
        raise UrdfError(f"{source} is empty")

    def refuse_entity(name: str, *_: object) -> None:
        raise UrdfError(f"{source} declares the XML entity {name!r}; entities are not allowed in a URDF")

    # expat without namespaces, because real files use prefixes that they never declare.
    parser, builder = expat.ParserCreate(), ElementTree.TreeBuilder()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except UrdfError:
        raise
    except expat.ExpatError as error:
        line = error.lineno + len(content.splitlines()) - len(text.splitlines())
        cause = f"{source} is not valid XML: {expat.ErrorString(error.code)} in line {line}"
        if expat.ErrorString(error.code) == expat.errors.XML_ERROR_INVALID_TOKEN:
            cause += ", so look there for a stray & or <, and save the file as UTF-8"
        raise UrdfError(cause) from None
    except (ValueError, LookupError) as error:
        raise UrdfError(f"{source} is not valid XML: {error}") from None
    robot = builder.close()
    if robot.tag != "robot":
        raise UrdfError(f"{source} is not a URDF: its root element is <{robot.tag}>, not <robot>")
    return robot


def xacro_advice(robot: ElementTree.Element) -> str:
    """What to add to an error about missing links or joints, if unexpanded macros may be its cause."""
    if not any(element.tag.startswith("xacro:") for element in robot):
        return ""
    return "It holds xacro macros: give its file a name that ends in .xacro, or expand it with xacro first"


def _expand(robot: ElementTree.Element, path: Path, arguments: Mapping[str, str]) -> str:
    import xacro  # Slow to import, and most descriptions do not need it.

    try:
        xacro.init_stacks(str(path.resolve()))
        document = xacro.parse(ElementTree.tostring(robot, encoding="unicode"))
        xacro.process_doc(document, mappings=dict(arguments))
    except Exception as error:  # xacro evaluates the file's Python expressions, which may raise anything.
        raise UrdfError(f"xacro cannot expand {path.name}: {' '.join(str(error).split())}") from None
    return str(document.toxml())
