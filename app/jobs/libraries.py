"""What only jobs need. The fork server loads it once, and the worker itself never does."""

import scipy.optimize  # noqa: F401
import sklearn.ensemble  # noqa: F401
import xgboost  # noqa: F401
from threadpoolctl import ThreadpoolController

# It finds the thread pools of the libraries that are loaded by now.
THREAD_POOLS = ThreadpoolController()
