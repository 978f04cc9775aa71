"""The window that the labs share: a picture, a readout, and controls that redraw both."""

import argparse
import textwrap
from functools import partial

import matplotlib.pyplot as plt
from matplotlib.widgets import RadioButtons, Slider

from velocity_kinematics import Chain, VelocityKinematicsError, bundled_urdf

# Joint by joint, as `draw_arm` colours them.
COLOURS = ("#0073b3", "#e69e00", "#009e73", "#cc78a6", "#57b5e8", "#d65e00", "#f0e342")


def open_window(draw, description, sliders, choices, start=None):
    """`draw(figure, **values)` fills the figure and returns the lines of the readout.

    `sliders` maps a name to (label, lowest, highest, default), and `choices` a name to its options. `start`
    has the values to begin with. The description's first line is the title, and its last paragraph has the
    questions. Returns the window, and its controls, which work only for as long as someone holds them.
    """
    title, start = description.splitlines()[0], start or {}
    window = plt.figure(title, figsize=(12, 8.2))
    picture, panel, footer = window.subfigures(3, height_ratios=(9, 3, 1))
    window.suptitle(title)
    footer.text(0.02, 0.9, questions(description), va="top")
    readout = panel.text(0.53, 0.9, "", family="monospace", size=9, va="top", parse_math=False)
    controls, pitch = {}, 0.85 / max(len(sliders), 6)
    for index, (name, (label, lowest, highest, default)) in enumerate(sliders.items()):
        axes = panel.add_axes((0.115, 0.94 - pitch * (index + 1), 0.15, 0.75 * pitch))
        controls[name] = Slider(axes, label, lowest, highest, valinit=start.get(name, default), valfmt="%.3g")
    for column, (name, options) in enumerate(choices.items()):
        height = min(0.11 * (len(options) + 1), 0.95)
        axes = panel.add_axes((0.31 + 0.1 * column, 0.96 - height, 0.1, height), frame_on=False)
        controls[name] = RadioButtons(axes, options, options.index(start.get(name, options[0])))

    def redraw(_=None):
        views = [(axes.elev, axes.azim) for axes in window.axes if axes.name == "3d"]
        for old in [*picture.legends, *(axes for axes in window.axes if axes.figure is picture)]:
            old.remove()
        values = {name: controls[name].val for name in sliders}
        values |= {name: controls[name].value_selected for name in choices}
        readout.set_text("\n".join(draw(picture, **values)))
        for axes, view in zip([axes for axes in window.axes if axes.name == "3d"], views, strict=False):
            axes.view_init(*view)  # As the student had turned it.
        window.canvas.draw_idle()

    for name, control in controls.items():
        (control.on_changed if name in sliders else control.on_clicked)(redraw)
    redraw()
    return window, controls


def questions(description):
    return textwrap.dedent(description).strip().rpartition("\n\n")[2]


def run(draw, description, sliders, choices):
    """A lab that has its own arm, or none."""
    _run(_parser(description), draw, description, sliders, choices)


def run_on_arm(draw, description, controls):
    """A lab for any arm. `controls(arm)` gives its sliders and choices, and `draw` takes `arm` too."""
    ends = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    ends.add_argument("--urdf", default="arm6r", help="a URDF or xacro file, arm6r (the default) or arm7r")
    ends.add_argument("--base", metavar="LINK", help="where the chain starts (default: the root)")
    ends.add_argument("--tip", metavar="LINK", help="where it ends (default: tool0, else the only leaf)")
    parser, (given, _) = _parser(description, ends), ends.parse_known_args()
    try:
        file = bundled_urdf(given.urdf) if given.urdf in ("arm6r", "arm7r") else given.urdf
        arm = Chain.from_urdf_file(file, given.base, given.tip)
        _run(parser, partial(draw, arm=arm), description, *controls(arm))
    except VelocityKinematicsError as error:
        parser.exit(2, f"{error}\n")


def _parser(description, *parents):
    return argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=parents,
        allow_abbrev=False,
    )


def _run(parser, draw, description, sliders, choices):
    parser.add_argument("--save", metavar="FILE", help="write a picture, and open no window")
    for name, (label, lowest, highest, default) in sliders.items():
        meaning = f"{label}, from {lowest:g} to {highest:g} (default: {default:.3g})"
        parser.add_argument(_flag(name), type=float, default=default, help=meaning)
    for name, options in choices.items():
        parser.add_argument(_flag(name), choices=options, default=options[0])
    args = parser.parse_args()
    for name, (_, lowest, highest, _) in sliders.items():
        if not lowest <= getattr(args, name) <= highest:
            parser.exit(2, f"{_flag(name)} must be from {lowest:g} to {highest:g}\n")
    if args.save:
        plt.switch_backend("agg")
    window, _controls = open_window(draw, description, sliders, choices, vars(args))
    if args.save:
        try:
            window.savefig(args.save, dpi=75)
        except (OSError, ValueError) as error:
            parser.exit(2, f"cannot write {args.save}: {error}\n")
    elif window.canvas.required_interactive_framework:
        plt.show()
    else:
        parser.exit(2, "Matplotlib cannot open a window here; use --save FILE for a picture\n")


def _flag(name):
    return f"--{name.replace('_', '-')}"


def same_scale(axes):
    """For 3D axes whose limits have changed."""
    axes.set_box_aspect([high - low for low, high in (axes.get_xlim(), axes.get_ylim(), axes.get_zlim())])


def row(label, values):
    """One line of a readout."""
    return f"{label:<20}" + "".join(f"{round(value, 3) + 0.0:8.3f}" for value in values)
