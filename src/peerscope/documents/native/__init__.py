"""The native PDF reader. It goes by what is printed, never by bookmarks or link anchors.

`pdfium`, `objects` and `fragments` ask PDFium for a page; the other modules are plain geometry,
and `reader` calls them in order.
"""
