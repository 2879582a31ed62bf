"""Names of the text excerpts and images that a model can take as input. Configs import them."""

BODY, TITLE_ABSTRACT_INTRO, ABSTRACT_INTRO = "body", "title_abstract_intro", "abstract_intro"
FIGURES, PAGES = "first_figures", "first_pages"
EXCERPTS = (TITLE_ABSTRACT_INTRO, ABSTRACT_INTRO)
PICTURES = (FIGURES, PAGES)
PICTURES_PER_PAPER = 2
