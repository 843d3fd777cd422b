"""Exact posteriors, computed without MCMC, as (mean, sd, 2.5% quantile, 97.5% quantile).

Coins and home runs: quadrature on a grid; the predictive checks from 20,000 exact draws.
Wine: importance sampling, with at least 145,000 effective draws.
"""

import numpy as np
import pandas as pd

WINE_EFFECTIVE_DRAWS = 145_000
CHECK_DRAWS = 20_000

COINS = {
    "omega": (0.46397, 0.18951, 0.11755, 0.83652),
    "theta[1]": (0.2696, 0.10073, 0.098335, 0.48649),
    "theta[2]": (0.63919, 0.15461, 0.31775, 0.90486),
}

HOME_RUNS = {
    "Adam Dunn": {
        "beta": (4.7861, 3.0284, 0.42102, 11.82),
        "alpha": (1.5359, 4.103, -5.8573, 10.243),
        "delta": (-2.5236, 0.26342, -3.0119, -1.9523),
        "lambda": (-0.22607, 0.40428, -0.99913, 0.6226),
    },
    "Curtis Granderson": {
        "beta": (4.6693, 3.1368, 0.043093, 11.851),
        "alpha": (1.9911, 4.0041, -5.3575, 10.457),
        "delta": (-2.8992, 0.31575, -3.4732, -2.1877),
        "lambda": (0.47136, 0.3897, -0.32909, 1.2255),
    },
    "Edwin Encarnacion": {
        "beta": (5.3699, 3.0069, 0.85242, 12.274),
        "alpha": (2.0824, 3.9869, -5.2018, 10.509),
        "delta": (-2.7869, 0.25937, -3.298, -2.2751),
        "lambda": (0.27246, 0.34562, -0.40927, 0.9516),
    },
    "Josh Hamilton": {
        "beta": (4.0138, 3.2687, -0.32824, 11.575),
        "alpha": (2.7008, 3.8734, -4.6436, 10.819),
        "delta": (-2.4962, 0.34502, -3.0716, -1.6681),
        "lambda": (-0.087221, 0.41199, -0.99282, 0.65623),
    },
    "Miguel Cabrera": {
        "beta": (4.8213, 3.0059, 0.37461, 11.791),
        "alpha": (1.3037, 4.1144, -6.0258, 10.106),
        "delta": (-3.0038, 0.29718, -3.574, -2.3907),
        "lambda": (0.67813, 0.39639, -0.075222, 1.5054),
    },
}

HOME_RUN_CHECKS = {
    "zeros": {"observed": 575, "replicated_mean": 581.51, "p_greater": 0.653, "p_equal": 0.022},
    "range": {"observed": 4, "replicated_mean": 2.88, "p_greater": 0.002, "p_equal": 0.065},
}

# By the prior's sd.
WINE = {
    0.5: {
        "Intercept": (-0.82089, 0.48203, -1.7669, 0.12319),
        "fixed_acidity": (-0.091814, 0.046662, -0.18397, -0.00082119),
        "volatile_acidity": (-1.8586, 0.37548, -2.5987, -1.1258),
        "citric_acid": (0.60576, 0.39338, -0.16953, 1.3753),
        "residual_sugar": (0.072069, 0.05799, -0.046738, 0.1806),
        "chlorides": (-0.51104, 0.47925, -1.4515, 0.42785),
        "free_sulfur_dioxide": (0.013682, 0.011741, -0.0093463, 0.036696),
        "total_sulfur_dioxide": (-0.017746, 0.0046144, -0.027173, -0.0091108),
        "density": (-0.82294, 0.4841, -1.7694, 0.12472),
        "pH": (-2.3771, 0.27715, -2.922, -1.837),
        "sulphates": (1.2615, 0.34296, 0.58455, 1.927),
        "alcohol": (0.80164, 0.069825, 0.66556, 0.93844),
    },
    1: {
        "Intercept": (-1.4351, 0.93697, -3.2778, 0.405),
        "fixed_acidity": (-0.063782, 0.056301, -0.17491, 0.046),
        "volatile_acidity": (-2.7856, 0.55342, -3.8789, -1.7129),
        "citric_acid": (0.25848, 0.58284, -0.8853, 1.3942),
        "residual_sugar": (0.095935, 0.060113, -0.027424, 0.20861),
        "chlorides": (-1.5904, 0.89247, -3.3455, 0.15492),
        "free_sulfur_dioxide": (0.014216, 0.011995, -0.0093016, 0.037685),
        "total_sulfur_dioxide": (-0.017751, 0.0047413, -0.02737, -0.0088107),
        "density": (-1.4477, 0.9381, -3.2869, 0.39382),
        "pH": (-2.5503, 0.4089, -3.3582, -1.7521),
        "sulphates": (2.1625, 0.42999, 1.3125, 2.9973),
        "alcohol": (0.93324, 0.08089, 0.77675, 1.0934),
    },
    2: {
        "Intercept": (-2.6073, 1.7496, -6.051, 0.82404),
        "fixed_acidity": (-0.014681, 0.066101, -0.14493, 0.11482),
        "volatile_acidity": (-3.2922, 0.68132, -4.6392, -1.9729),
        "citric_acid": (-0.011699, 0.72522, -1.4354, 1.4045),
        "residual_sugar": (0.11614, 0.061256, -0.0098854, 0.23123),
        "chlorides": (-3.8117, 1.5183, -6.8449, -0.90132),
        "free_sulfur_dioxide": (0.014067, 0.012234, -0.0099732, 0.037908),
        "total_sulfur_dioxide": (-0.017931, 0.0049124, -0.027889, -0.0086574),
        "density": (-2.6642, 1.7632, -6.1184, 0.78764),
        "pH": (-2.1183, 0.58391, -3.2706, -0.97828),
        "sulphates": (2.8168, 0.48291, 1.865, 3.7614),
        "alcohol": (0.97908, 0.086921, 0.81109, 1.1522),
    },
    5: {
        "Intercept": (-3.9985, 3.8096, -11.479, 3.4446),
        "fixed_acidity": (0.035917, 0.075987, -0.11358, 0.18467),
        "volatile_acidity": (-3.269, 0.75085, -4.7616, -1.8164),
        "citric_acid": (0.10691, 0.80744, -1.4813, 1.6928),
        "residual_sugar": (0.13006, 0.062433, 0.0030671, 0.24739),
        "chlorides": (-7.6743, 2.5776, -12.96, -2.8748),
        "free_sulfur_dioxide": (0.013839, 0.012398, -0.010486, 0.038074),
        "total_sulfur_dioxide": (-0.018037, 0.0050668, -0.028308, -0.0084797),
        "density": (-4.4843, 3.8651, -12.062, 3.0914),
        "pH": (-1.3513, 0.77844, -2.8774, 0.16678),
        "sulphates": (3.2876, 0.52056, 2.2678, 4.311),
        "alcohol": (0.98995, 0.090214, 0.81559, 1.1698),
    },
    10: {
        "Intercept": (-3.7297, 7.1808, -17.802, 10.394),
        "fixed_acidity": (0.051356, 0.079529, -0.10426, 0.20776),
        "volatile_acidity": (-3.18, 0.76299, -4.6908, -1.6992),
        "citric_acid": (0.21768, 0.82898, -1.4101, 1.8371),
        "residual_sugar": (0.13483, 0.063399, 0.0052878, 0.25408),
        "chlorides": (-9.696, 3.1935, -16.379, -3.8582),
        "free_sulfur_dioxide": (0.013829, 0.012466, -0.010686, 0.038136),
        "total_sulfur_dioxide": (-0.018117, 0.0050927, -0.028465, -0.008502),
        "density": (-5.7194, 7.3177, -20.115, 8.6048),
        "pH": (-1.1031, 0.8373, -2.7591, 0.5299),
        "sulphates": (3.4151, 0.52957, 2.3844, 4.4575),
        "alcohol": (0.9888, 0.09147, 0.81227, 1.171),
    },
    20: {
        "Intercept": (-0.91502, 13.944, -28.205, 26.364),
        "fixed_acidity": (0.058713, 0.080643, -0.099263, 0.21577),
        "volatile_acidity": (-3.1404, 0.76918, -4.6716, -1.6486),
        "citric_acid": (0.25623, 0.83315, -1.3867, 1.8842),
        "residual_sugar": (0.13795, 0.063419, 0.0084644, 0.25768),
        "chlorides": (-10.529, 3.4652, -17.769, -4.2533),
        "free_sulfur_dioxide": (0.013832, 0.012484, -0.010705, 0.038321),
        "total_sulfur_dioxide": (-0.018179, 0.0051075, -0.028534, -0.008465),
        "density": (-8.8481, 14.217, -36.69, 19.063),
        "pH": (-1.0175, 0.85291, -2.6944, 0.63821),
        "sulphates": (3.4581, 0.53309, 2.4142, 4.5051),
        "alcohol": (0.98463, 0.092186, 0.8073, 1.1687),
    },
    50: {
        "Intercept": (17.783, 33.323, -47.642, 82.622),
        "fixed_acidity": (0.076842, 0.085565, -0.090973, 0.24415),
        "volatile_acidity": (-3.0887, 0.77461, -4.6304, -1.5889),
        "citric_acid": (0.29246, 0.83584, -1.3551, 1.9259),
        "residual_sugar": (0.14609, 0.064741, 0.014058, 0.26876),
        "chlorides": (-10.664, 3.5296, -18.061, -4.2817),
        "free_sulfur_dioxide": (0.013605, 0.012467, -0.010825, 0.037952),
        "total_sulfur_dioxide": (-0.018092, 0.0050857, -0.0284, -0.0084553),
        "density": (-28.047, 34.018, -94.464, 38.774),
        "pH": (-0.89933, 0.87029, -2.6113, 0.80423),
        "sulphates": (3.4908, 0.53534, 2.4464, 4.5492),
        "alcohol": (0.96793, 0.096554, 0.78155, 1.1597),
    },
    1000: {
        "Intercept": (230.65, 107.7, 18.378, 441.26),
        "fixed_acidity": (0.26758, 0.12554, 0.021072, 0.51392),
        "volatile_acidity": (-2.6424, 0.78871, -4.2186, -1.1247),
        "citric_acid": (0.55081, 0.84119, -1.1053, 2.1928),
        "residual_sugar": (0.23171, 0.075242, 0.080623, 0.37558),
        "chlorides": (-9.6468, 3.4278, -16.849, -3.491),
        "free_sulfur_dioxide": (0.01133, 0.012388, -0.012885, 0.035485),
        "total_sulfur_dioxide": (-0.017237, 0.0049661, -0.027309, -0.0078657),
        "density": (-245.52, 110.04, -460.75, -29.154),
        "pH": (0.15866, 1.0071, -1.8256, 2.1305),
        "sulphates": (3.773, 0.55241, 2.6971, 4.8593),
        "alcohol": (0.77656, 0.13175, 0.52067, 1.0386),
    },
}

NEW_WINE = {
    0.5: (0.14851, 0.028038, 0.099046, 0.20885),
    1: (0.14009, 0.030155, 0.088299, 0.20603),
    2: (0.13442, 0.03172, 0.08113, 0.2041),
    5: (0.12507, 0.031733, 0.072376, 0.19558),
    10: (0.11992, 0.031253, 0.068309, 0.18966),
    20: (0.11745, 0.031047, 0.066229, 0.18708),
    50: (0.11359, 0.030781, 0.063248, 0.18286),
    1000: (0.079857, 0.026931, 0.038392, 0.14286),
}


def standardised_errors(draws, exact, reference_draws=np.inf):
    """For each column of `draws`, how many Monte Carlo standard errors its four figures are from `exact`.

    `draws` is indexed by chain and draw. The errors come from ArviZ, and include the reference's own.
    """
    from arviz_stats.base import array_stats

    errors = {}
    for name, (mean, sd, lower, upper) in exact.items():
        chains = draws[name].unstack("draw").to_numpy()
        # Each figure is the mean of some function of the draws, and has a known expectation.
        functions = {
            "mean": (chains, mean),
            "variance": ((chains - mean) ** 2, sd**2),
            "lower": (1.0 * (chains < lower), 0.025),
            "upper": (1.0 * (chains > upper), 0.025),
        }
        for figure, (values, expected) in functions.items():
            variance = 0.025 * 0.975 if figure in ("lower", "upper") else values.var()
            size = array_stats.ess(values, method="mean")
            errors[str(name), figure] = (values.mean() - expected) / np.sqrt(
                variance * (1 / size + 1 / reference_draws)
            )
    return pd.Series(errors)


def assert_matches(draws, exact, reference_draws=np.inf):
    """Means within 4 standard errors; variances and the mass beyond each quantile within 5.

    The tests compare about 250 means, so a right sampler fails one by chance on about 2% of platforms.
    At 4, the three times as many other figures, whose errors are skewed, would more than treble that.
    """
    errors = standardised_errors(draws, exact, reference_draws)
    limits = np.where(errors.index.get_level_values(-1) == "mean", 4, 5)
    assert (errors.abs() < limits).all(), errors[~(errors.abs() < limits)]


def home_runs_by_column():
    return {(name, player): figures for player, own in HOME_RUNS.items() for name, figures in own.items()}
