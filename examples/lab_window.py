"""The window that the five labs share: a picture, a readout, and controls that redraw both."""

import argparse

import matplotlib.pyplot as plt
from matplotlib.widgets import RadioButtons, Slider


def open_window(draw, title, sliders, choices):
    """`draw(figure, **values)` fills the figure and returns the lines of the readout.

    `sliders` maps a name to (label, lowest, highest, start), and `choices` a name to its options.
    Returns the window, and its controls, which work only for as long as someone holds them.
    """
    window = plt.figure(title, figsize=(12, 7.5))
    picture, panel = window.subfigures(2, height_ratios=(3, 1))
    window.suptitle(title)
    readout = panel.text(0.53, 0.9, "", family="monospace", size=9, va="top")
    controls = {}
    for index, (name, (label, lowest, highest, start)) in enumerate(sliders.items()):
        axes = panel.add_axes((0.115, 0.8 - 0.135 * index, 0.16, 0.1))
        controls[name] = Slider(axes, label, lowest, highest, valinit=start, valstep=(highest - lowest) / 200)
    for column, (name, options) in enumerate(choices.items()):
        height = 0.11 * (len(options) + 1)
        axes = panel.add_axes((0.315 + 0.095 * column, 0.96 - height, 0.095, height), frame_on=False)
        controls[name] = RadioButtons(axes, options)

    def redraw(_=None):
        views = [(axes.elev, axes.azim) for axes in picture.axes if axes.name == "3d"]
        picture.clear()
        values = {name: controls[name].val for name in sliders}
        values |= {name: controls[name].value_selected for name in choices}
        readout.set_text("\n".join(draw(picture, **values)))
        for axes, view in zip([axes for axes in picture.axes if axes.name == "3d"], views, strict=False):
            axes.view_init(*view)  # As the student had turned it.
        window.canvas.draw_idle()

    for name, control in controls.items():
        (control.on_changed if name in sliders else control.on_clicked)(redraw)
    redraw()
    return window, controls


def run(draw, description, sliders, choices):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--save", metavar="FILE", help="write a picture, and open no window")
    file = parser.parse_args().save
    if file:
        plt.switch_backend("agg")
    window, _controls = open_window(draw, description.splitlines()[0], sliders, choices)
    if file:
        try:
            window.savefig(file, dpi=75)
        except (OSError, ValueError) as error:
            parser.exit(2, f"cannot write {file}: {error}\n")
    elif window.canvas.required_interactive_framework:
        plt.show()
    else:
        parser.exit(2, "Matplotlib cannot open a window here; use --save FILE for a picture\n")


def row(label, values):
    """One line of a readout."""
    return f"{label:<20}" + "".join(f"{round(value, 3) + 0.0:9.3f}" for value in values)
