"""The native PDF parser. It uses only what is printed, never bookmarks or link anchors.

`pdfium`, `load`, `objects`, `fragments` and `hidden_text` query PDFium. The other modules are
plain geometry, and `reader` calls them in order.
"""
