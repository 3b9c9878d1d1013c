"""Builds the XML of URDF and SDF files from Python values."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring


def _to_text(value: object) -> str:
    if isinstance(value, tuple | list):
        return " ".join(map(_to_text, value))
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def add(parent: Element, path: str, content: object = None, /, **attributes: object) -> Element:
    """Appends the element at a path such as `a/b/c`, reusing an `a` and a `b` that exist.

    The items of a dict in `content` become children. Any other content becomes the text.
    """
    *ancestors, tag = path.split("/")
    for name in ancestors:
        existing = parent.find(name)
        parent = SubElement(parent, name) if existing is None else existing
    element = SubElement(parent, tag, {key: _to_text(item) for key, item in attributes.items()})
    if isinstance(content, dict):
        for key, item in content.items():
            add(element, key, item)
    elif content is not None:
        element.text = _to_text(content)
    return element


def to_xml(root: Element) -> str:
    """Returns the tree as an indented XML document."""
    indent(root)
    return '<?xml version="1.0"?>\n' + tostring(root, "unicode") + "\n"
