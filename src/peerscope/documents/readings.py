"""The names of what a model can read of a paper, beside its abstract and its features."""

BODY, TITLE_ABSTRACT_INTRO, ABSTRACT_INTRO = "body", "title_abstract_intro", "abstract_intro"
FIGURES, PAGES = "first_figures", "first_pages"
EXCERPTS = (TITLE_ABSTRACT_INTRO, ABSTRACT_INTRO)
PICTURES = (FIGURES, PAGES)
PICTURES_A_PAPER = 2
