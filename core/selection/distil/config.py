"""The constants of `distil`, each with its reason. Losses and penalties are in nats.

They were tuned on the data that docs/accuracy.md names. The constants of the loss itself are in `core.fitting`.
"""

# Rows and conditions

MAX_TRAINING_ROWS = 25_000  # more rows would hardly change a few short rules
MAX_COLUMNS = 300  # of wider data, the attributes that the forest uses most; a step's time is linear in their number
MAX_CUTS = 60  # thresholds per attribute; a test's mask has 64 bits, and 30 thresholds are less accurate
MIN_LABEL_ROWS = 5  # a rarer label has no reliable effect
MAX_LISTED_LABELS = 4  # in one condition; longer lists are hard to read
DEFAULT_MAX_CONDITIONS = 4  # in one rule, for the same reason

# Significance

FALSE_DISCOVERY_RATE = 0.02  # over the columns, so that pure noise gives a rule in about one table of 50
NULL_GAIN_MARGIN = 3.0  # above ln(number of tests), which noise then exceeds in under 5% of tables
INDEPENDENT_CUTS = 20  # neighbouring thresholds are correlated, so any more count as this many tests
N_PERIODS = 30  # time intervals whose rows are dependent; enough to estimate a design effect
MAX_INTERACTIONS = 3  # pairs of columns without a main effect; each adds two beam searches to every step

# The teacher

BOOSTING_FOLDS = 5  # ten give the same accuracy and stability in twice the time
MIN_TREE_DEPTH = 2  # stumps cannot teach an AND
DEEPER_TREE_ROWS = 300, 3000  # the depth grows by one above each row count, since more rows support longer rules
LEARNING_RATE = 0.05  # divided by the squared label noise so far: noisy labels need small steps; others would underfit
LEAF_RIDGE = 8.0  # less is slightly more accurate, and less stable
MAX_LEARNING_RATE = 0.4  # larger steps overshoot
SPLIT_CANDIDATES = 16  # random tests per tree level; random thresholds make the teacher smooth
SPLIT_ROWS = 2000  # on which tests are compared, which bounds the time; all rows fit the leaves
ROUNDS_PER_CHECK = 8  # trees between evaluations of the out-of-fold loss, which amortises the calls from Python
MAX_STALE_CHECKS = 2  # the out-of-fold loss is noisy, so one evaluation without progress does not stop the training
MAX_CHECKS = 60  # exact patterns take many trees to learn, and would otherwise pass for noise
MAX_ROW_CHECKS = 150_000  # rows × evaluations, which bounds the time on large tables
MIN_NOISE = 0.15  # ends the training, since the labels then keep all of their weight
SHRINKAGE = 100.0  # rows, times the label noise; with less, the forest passes its seed's noise on to the rules
FOREST_SHARE = 0.5  # of the blend, which gives better rules than either model alone
PROBABILITY_FLOOR = 0.02  # of a class's base rate, so that a pure leaf has a finite score
CALIBRATION_SCALES = 0.5, 2.0  # bounds; the scale would diverge on separable classes
CALIBRATION_STEPS = 10  # Newton steps, which converge in about five
NOISE_RANGE = 0.25, 0.42  # the strength rises from 0 over this range, so noise-free labels keep their weight
MAX_STRENGTH = 0.9  # the labels' remaining weight corrects the teacher's bias; 1 is no more stable
HALF_STRENGTH_ROWS = 9000  # more rows average out the labels' noise but not that bias, so the strength falls with them
MAX_REGRESSION_STRENGTH = 0.5  # trees underfit the trends that linear terms capture
MISFIT_GAIN = 4.0  # a rule that gains more on the teacher's residuals shows a missed pattern, and lowers the strength
MISFIT_TEST_PENALTY = 1.0  # for each test of that rule, which offsets the gain from searching
N_PROBE_STEPS = 8  # of a search on the labels; if so few conditions beat the teacher, it would only blur them
OPTIMISM = 4.0  # the training loss understates that on new rows by about this much per condition

# Synthetic rows

N_SYNTHETIC = 3000  # 10,000 give the same stability
MIXED_FRACTION = 0.4  # of a row's values are from its second parent; mixing separates correlated attributes
SAME_CLASS_FRACTION = 0.5  # of second parents, which keeps half of the rows near the real classes
AUGMENTATION_WEIGHT = 450  # rows that are added to a small table with little noise, where few rules fit all rows
MAX_AUGMENTED_ROWS = 800  # the row count at which that weight has fallen to 0
SHARPENING = 1.4  # an exponent; an imitated forest's probabilities are less confident than its classes

# The base penalty of a condition, which chooses the default size

MIN_PENALTY = 2.0  # about the gain of the best spurious condition on a significant column
MIN_TEACHER_PENALTY = 0.4  # replaces it at a strength of 1, since the teacher's targets have little noise
RELATIVE_PENALTY = 0.0029  # of the loss that the teacher explains, so that more rows do not give more rules
MAX_CLASS_PENALTY = 0.02  # per row of the mean class; many classes have a large loss, but a rule serves only one
REGRESSION_PENALTY = 0.0012  # replaces both for regression: of the loss with no rules, and so in R²

# Further penalties, as multiples of the base penalty

DIGIT_PENALTY = 0.15  # for each further digit of a threshold; round thresholds are readable, and they recur
BEND_PENALTY = 0.25  # for each end of a slope that is inside its attribute's range, which must be read too
CONJUNCTION_PENALTY = 0.25  # for each AND, which has several near-equivalent forms and so recurs less
TIE_PENALTY = 5.5  # times the teacher's strength, is added to the base of those three: smooth targets have near ties
EXCEPTION_PENALTY = 3.0  # for each AND in a rule that matches most rows, and so reads as a list of exceptions
HIGH_COVERAGE = 0.6  # the fraction of rows above which it does
NEGATION_PENALTY = 1.0  # for each label after `!=` or `not in`, which says less than `=`
CONFLICT_PENALTY = 2.0  # for a rule whose points oppose its lift: it corrects other rules, and misleads if read alone
INSIGNIFICANCE_PENALTY = 0.75  # of the minimum penalty, for each condition on a column that is not significant
BEND_NULL_GAIN = 1.0  # what a bend gains on noise, per unit of unexplained variance

# The search. Removing any of these steps raises the penalised training loss.

MIN_WEIGHT = 0.1  # the smallest weight that one decimal can show
BREADTHS = 6, 3, 2  # of the beam at each length, the last for any longer; twice as wide gains nothing
LAST_WIDENING = 5  # of the beam before the search ends, since a narrow one can hold only rules that the model has
N_ALTERNATIVES = 2  # columns that are tried at one position of a rule
HEADS_PER_STEP = 2  # the most promising classes are searched; with one, ties between two would depend on rounding
N_REFITTED = 2  # of the moves with the best estimates, since an estimate is a single Newton step
MAX_FULLY_REVISED_RULES = 12  # up to this many are all revised in each step; then the stalest and the most promising
MIN_MERGED_LIFT = 0.9  # two rules are tried as one if its rows keep this fraction of each one's excess of their class
POOR_RATE = 0.75  # of the base penalty; steps that gain less are past the default
MAX_POOR_STEPS = 3  # after this many in a row, revisions stop, which halves the time
MIN_GAIN = 0.005  # for a step to be taken at all
MIN_PROGRESS = 0.1  # for a revision, above the solver's tolerance, so that revisions cannot cycle
LAG = 3  # a set is final once the search has passed its size by this much, since pruning can lead back to it
LOOK_AHEAD = 8  # conditions past the default before it is final; two rules of full length
MAX_PILOT_STEPS = 15  # of the search that estimates a regression's noise; later steps change it little
MAX_JOINT_CLASSES = 3  # more classes are searched one at a time once the model or the data is large
MAX_JOINT_SCORES = 100_000  # rows × classes that count as large
STALE_RATE = 0.5  # of the next class's estimated rate; a step that gains less had a stale estimate, and is postponed
MAX_SHORT_RULE_SIZE = 120  # conditions; a larger classwise model grows by whole rules, which is several times faster

# The path

DEFAULT_RULE_LIMIT, DEFAULT_CONDITION_LIMIT = 20, 40  # with no limit given, it covers the sizes that people read
MAX_RULES = 200  # and bounds the time
DISJOINT_JACCARD_INDEX = 0.9  # rules on different attributes say different things unless they overlap this much
LOW_COVERAGE = 0.4  # of two equivalent rules, one that matches a smaller fraction of rows is shown
# These sets are ordered by refitting without each rule. The Hessian orders the others faster, but less exactly.
MAX_REFITTED_RULES, MAX_REFITTED_DEFAULT_RULES = 6, 30
