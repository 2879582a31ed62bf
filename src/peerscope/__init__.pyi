"""The public API. `__init__.py` reads this file, and imports each name when it is first used."""

from .studies.acceptance.config import AcceptanceConfig as AcceptanceConfig
from .evaluation.audit.findings import Audit as Audit
from .corpus.corpus import Corpus as Corpus
from .documents.document import Document as Document
from .core.dropped import Dropped as Dropped
from .evaluation.intervals import Estimate as Estimate
from .core.errors import PeerscopeError as PeerscopeError
from .evaluation.cross_validation import Predictions as Predictions
from .models.predictor import Predictor as Predictor
from .studies.rebuttals.config import RebuttalsConfig as RebuttalsConfig
from .studies.reliability.config import ReliabilityConfig as ReliabilityConfig
from .studies.reviews.config import ReviewsConfig as ReviewsConfig
from .evaluation.cross_validation import Split as Split
from .studies.result import StudyResult as StudyResult
from .tools.advise.advice import advise as advise
from .documents.anonymise import anonymise as anonymise
from .evaluation.audit.api import audit as audit
from .models.specs import load_predictor as load_predictor
from .studies.acceptance.recipes.recipe import load_recipe as load_recipe
from .tools.notebook import log as log
from .features.paper import paper_features as paper_features
from .tools.assess.draft import paper_inputs as paper_inputs
from .documents.read import read_document as read_document
from .documents.render import render_block as render_block
from .documents.render import render_page as render_page
from .studies.acceptance.evaluate import study_acceptance as study_acceptance
from .studies.rebuttals.evaluate import study_rebuttals as study_rebuttals
from .studies.reliability.evaluate import study_reliability as study_reliability
from .studies.reviews.evaluate import study_reviews as study_reviews
from .reports.latex import to_latex as to_latex
from .studies.acceptance.recipes.run import train_recipe as train_recipe

__version__: str
