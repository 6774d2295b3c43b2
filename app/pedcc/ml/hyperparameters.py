"""Every tuned constant above the encoder, with its reason. They were chosen on training images.

They shape the answers of versions that users have stored, so `tests/ml/test_stored_answers.py` pins those answers.
What shapes an encoder's features is part of its `EncoderSpec`. The schedules of training are in `training/recipes.py`.
"""

# --- The gate ---

SHRINKAGE = 0.1  # of the shared covariance toward a sphere, since there are often fewer images than dimensions
# A learned pooling fits its few bad parts closely. Their scatter is then far under a new part's, and whitening by it
# passes defects as good.
POOLING_SHRINKAGE = 0.99
# With one image a class, or identical ones, there is no scatter. This floor, far under the
# variance of real photos, then leaves a sharp nearest-mean rule that no cosine can outvote.
LEAST_VARIANCE = 1e-5
# The mean of n images is itself uncertain. Without this allowance, classes of two or three
# images lose nearly everything to large neighbours.
SMALL_CLASS_ALLOWANCE = 0.35
# A class of one photo that another class has too lies in the middle of that class, and has the allowance on top.
# It counts as this many times farther, which leaves it only that photo and its near copies.
TWIN_REMOTENESS = 3
# w, the gate's weight in the score. A head knows little that the gate does not; a network of its own may.
HEAD_WEIGHT = 1 / 25
OWN_NETWORK_WEIGHT = 1 / 150
MOST_CORRECTIONS = 4  # images of an existing class that are remembered one by one; a network would learn nothing
# The share of a class's images that may change before a network of its own stops overruling the gate about that class.
# A head knows so little more than the gate that it stops at the first change.
OWN_NETWORK_CHANGES = 0.1

# --- Calibration ---

CALIBRATION_SAMPLE = 2000  # images; enough to place a threshold at 1%
SHARPNESS_GRID = (4, 128, 21)  # from, to and steps: β is the best of these
# While there are few images or no mistakes, a prior decides: β near 7·√(images a class), and at most 20.
SHARPNESS_PRIOR_SLOPE, SHARPNESS_PRIOR_CAP, SHARPNESS_PRIOR_WEIGHT = 7, 20, 5
# A tuned encoder pulls even the images that it gets wrong close to a class. So the best of these shares of the
# confidence is spread by a β so many times lower.
HEDGES, HEDGE_FLATTENING = (0, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.4), 6
# The share of taught images to flag is a third of the share answered wrongly, within these bounds.
# Photos that are almost never confused tend to be alike, and later ones will stray further.
FLAGGED_PER_MISTAKE, LEAST_FLAGGED, MOST_FLAGGED = 1 / 3, 0.01, 0.05
RUNNER_UP_WEIGHT = 0.5  # against familiarity, since an untaught look-alike resembles several classes
# A threshold under every sampled image lies this many spreads lower for each e-fold of rarity. The spread of n images
# is taken to be at least the second number over n.
TAIL_SLOPE, LEAST_SPREAD = 0.15, 0.3

# --- Glances ---

GLANCE_TOLERANCE = 0.003  # the share of the taught images that a glance may mislead about, unless the encoder says
GLANCE_CLASS_TOLERANCE = 5  # one class may lose this many times the collection's share
GLANCE_LEAST_PROBES = 100  # fewer cannot show that glances are safe
GLANCE_LEAST_IMAGES = 5  # of a class; fewer do not show where in the frame it differs from the others
GLANCE_RIVALS = 3  # the nearest classes, which all need that many
GLANCE_LEAST_DOUBT = 0.02  # of the probes get a second look even if none is misled, since later photos stray further
GLANCE_LEAST_SURE = 0.45  # a glance costs two fifths of a whole look, so it has to save more than that
GLANCE_LEAST_FLAGGED = 0.02  # twice the usual, since an image is unknown only if the glance doubted it too
GLANCE_WEIGHT = 0.3  # in a second look: it adds to the whole image without outvoting it

# --- Heads ---

HEAD_WIDTH = 256  # of the hidden layer; it keeps a head under a megabyte
HEAD_DROPOUT = 0.2  # on the features, since a task may have only a few images a class
HEAD_VARIANCE_FLOOR = 1e-4  # a feature that a small task never varies must not be magnified

# --- Tuning ---

# So many photos are held out, within these shares. Fewer could not show a gain; more would be missed in training.
HELD_OUT_PHOTOS, HELD_OUT_SHARES = 150, (0.1, 0.2)
LEAST_HELD_OUT = 10  # that have a classmate. With fewer, a gain cannot be told from luck
TUNING_MINUTES = {1000: 4.5, 5000: 11}  # by default, by the number of images
TUNING_EPOCHS, TUNING_LEAST_STEPS = 25, 100  # a tuning that has time for more ends early, unless it was given minutes
TUNING_BATCH = 16
TUNING_SMALL_CLASS = 10  # classes are drawn alike, but one with fewer photos less often, or it is learned by heart
# The last block's learning rate. A transformer that was cut has a new last block to train.
TUNING_RATES = {"vit": 6e-5, "dinov2": 3e-5, "cut vit": 3e-4, "cut dinov2": 1e-4, "other": 2e-4}
# Images that are unlike the encoder's own gain little from its last third of blocks, and need a higher rate.
# By that gain, in the log-odds of the untuned score: the factor on an uncut transformer's rate.
TUNING_BOOSTS = {0.3: 3.3, 0.7: 1}
TUNING_RATE_FALL = 0.9  # for each block toward the input, whose features are the more general
TUNING_LAYER_PACE = 2  # of the linear layer, against the last block
SPARE_DIMENSIONS = 16  # beside the simplex's. With two classes on one line, a cosine would have no slope
TUNING_RIDGE = 0.3  # of the features' variance, in the linear layer's first fit

# Untuned scores choose the encoder: the least of log((error + floor) / score) + weight · log(work).
# A smaller one gains more from tuning, and takes more steps in the same time.
SEARCH_WORK_WEIGHTS = {"accuracy": 0.1, None: 0.3, "speed": 0.8}
SEARCH_ERROR_FLOOR = 0.1  # a collection's own photos are easier than later ones
SEARCH_PHOTOS, SEARCH_PHOTOS_A_CLASS = 280, 10
# Flipped photos must keep this share of the upright ones' score. A class is never flipped if this share of its
# flipped photos go to one other class, as a left arrow's do.
FLIP_LEAST_KEPT, FLIP_MOST_CONFUSED = 0.95, 0.3

# A tuned encoder is as accurate if it loses no more than this on at least so many photos, and its log-loss is no worse.
AS_ACCURATE, AS_ACCURATE_PHOTOS = 0.005, 100
CLEARLY_FASTER = 1.3
# Photos from one sitting can be so easy that both encoders get this share right, and the rest is luck.
TOO_EASY = 0.97
# The encoders' mean confidence in one other class, over which a photo takes no part in choosing between them.
# Wrong labels also lower every confidence: at 0.9, half of them would stay.
AGREED_CONFIDENCE = 0.5

# --- Inspection ---

BANK_PHOTOS, LEAST_GOOD_PHOTOS = 200, 3  # good ones that are read; with fewer, none can be left out
BANK_PATCHES, BANK_CANDIDATES = 3000, 40_000  # three times as many patches find no more defects
BANK_ROUNDS = 6  # in which the core set is drawn
BANK_ODDEST = 2  # each photo adds this many times its worst patches, so that a part that was taught as good passes
BANK_SHRINKAGE = 0.3  # of the mean variance, added in whitening. Without whitening, screws lose four points of AUROC
WORST_PATCHES = 0.007  # the share of an image whose mean distance is its score
HEATMAP_BLUR = 0.6  # toward the mean of each 3 × 3; it puts the peak on the defect more often
FEW_GOOD_ALLOWANCE = 0.8  # over the number of good parts: a left-out one has still helped to whiten, and scores too low
GOOD_FLAGGED = 0.03  # the share of good parts, unless `unknown_rate` says
# A threshold over every left-out photo lies this many spreads higher for each e-fold of rarity.
ANOMALY_TAIL_SLOPE, ANOMALY_LEAST_SPREAD = 1, 0.02  # the second is a share of the median
# The anomaly score counts against the good class by so many log-odds, on a scale from the good parts' median at −1 to
# the threshold at 0. It is neutral at the first point, or at the second beside a learned pooling, whose gate errs less.
ANOMALY_WEIGHT, ANOMALY_NEUTRAL = 7, (-0.25, -0.5)

# A learned pooling.
POOLING_STEPS, POOLING_RATE, POOLING_DROPOUT = 600, 3e-3, 0.2
POOLING_TRIAL_STEPS, POOLING_FOLDS = 200, 3
POOLING_SIDES = {"speed": (2 / 3, 1), None: (1, 4 / 3), "accuracy": (1, 4 / 3)}  # as shares of the usual one
POOLING_CLEAR_GAIN = 0.75  # a costlier choice must leave less than this share of the error
LONG_PART = 1.4  # the ratio of sides from which the input is no square
# With no `normal`, it is tried on at most so many classes, and on images of at least this side.
POOLING_MOST_CLASSES, POOLING_LEAST_SIDE = 12, 200
POOLING_LEAST_HELD_OUT = 10  # of every class, to try a tuned encoder against it. Fewer would often choose by luck

# --- Reports ---

MISLABELLED_CONFIDENCE = 0.9  # in another class, at which a taught image looks mislabelled
# A class needs more images under 5, or under 30 while under 70% right.
FEW_IMAGES, ENOUGH_IMAGES, WEAK_ACCURACY = 5, 30, 0.7

# The mean cosine at which an image joins a pile for review. With less, different new classes share a pile.
PILE_COSINE = 0.45

# --- Near copies ---

# Of two sketches: the texture's distance, plus the weight times the layout's. Beyond 0.6, different screws that lie
# at one angle merge fast; under it, shaky frames stay apart.
COPY_DISTANCE = 0.6
COPY_TURN_CREDIT = 0.075, 4  # a turn changes the texture, so this much is forgiven a degree, up to so many degrees
COPY_LAYOUT_WEIGHT = 2.5  # with less, different parts on a belt merge; with more, frames of small images stay apart
COPY_LEAST_OVERLAP = 0.9  # the layouts' cosine before any motion; under it the object has moved, not the camera
COPY_SHIFT, COPY_ZOOM, COPY_TURN = 0.02, 0.02, 2  # a hand's shake between two frames: shares of the side, and degrees
COPY_MOTION_COST = 0.002  # of one such shake, in squared distance, so that motion cannot explain everything
# One spot may differ by these shares of the layouts' unexplained and explained differences, plus the last number.
# Otherwise small objects before one background would all be one photo. With less, clipped highlights part frames.
COPY_SPOT = 0.5, 0.1, 0.005
COPY_TINT = 0.06  # as a share of the brightness; at half of it, a change of exposure parts frames
COPY_LEAST_COSINE = 0.75  # of the features; only a safeguard, since noise moves a small image's nearly that far

# Cosine distances of features. Float runtimes move a file by up to 0.0006; different images lie 0.01 or more apart.
SAME_RUNTIME_DISTANCE = 0.001
OTHER_RUNTIME_DISTANCE = 0.04  # int8 moves a photo by about 0.015, and few by more than this
OTHER_RUNTIME_RATIO = 0.6  # to the next stored photo's distance; a stranger is about as far from both
OTHER_RUNTIME_SPREAD = 1.5  # times the median distance of the clear matches
# A folder that is taught again matches in bulk, and chance does not: at least this share, and this many.
OTHER_RUNTIME_QUORUM = 0.25, 3
