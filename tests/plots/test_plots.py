import io

import attrs
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

import fsearch as fs

DATA = fs.datasets.make_spectra(30, 56)  # 1100, 1125, ... 2475 nm
BANDS = fs.Search(space=fs.Wavelengths(band_width=4), objective=fs.CVRMSE(), strategy="forward")
COLUMNS = attrs.evolve(BANDS, space="Columns")


def render_plot(plot, *arguments, **options):
    ax = Figure().add_subplot()
    assert plot(*arguments, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


def get_shaded_intervals(ax):
    return [tuple(path.get_extents().intervalx) for path in ax.collections[-1].get_paths()]


def test_selection_shades_only_selected_channels():
    result = BANDS.adopt(DATA.X, DATA.y, [0, 1, 5])
    assert get_shaded_intervals(render_plot(fs.plots.selection, result)) == [
        (1087.5, 1287.5),
        (1587.5, 1687.5),
    ]


def test_axis_gaps_and_descending_order_are_preserved():
    X = DATA.X.drop(columns=DATA.X.columns[20:28]).iloc[:, ::-1]
    ax = render_plot(fs.plots.selection, BANDS.adopt(X, DATA.y))
    assert get_shaded_intervals(ax) == [(1087.5, 1587.5), (1787.5, 2487.5)]
    assert np.isnan(ax.lines[0].get_ydata()).sum() == 1
    assert ax.xaxis_inverted()


def test_spectra_are_colored_by_target():
    lines = render_plot(fs.plots.spectra, DATA).collections[0]
    target_by_first_value = {
        path.vertices[0, 1]: y for path, y in zip(lines.get_paths(), lines.get_array(), strict=True)
    }
    assert target_by_first_value == dict(zip(DATA.X.iloc[:, 0], DATA.y, strict=True))


def test_non_spectral_columns_are_labelled_by_name():
    xor = fs.datasets.make_xor()
    result = fs.Search(objective=fs.Consistency(), strategy="exhaustive").run(xor.X, xor.y)
    ax = render_plot(fs.plots.selection, result)
    names = [label.get_text() for label in ax.get_xticklabels()]
    assert [names[int(x)] for x, _ in ax.collections[0].get_offsets()] == ["x1", "x4"]


def test_score_plots_match_result():
    result = BANDS.run(DATA.X, DATA.y)
    assert render_plot(fs.plots.score_by_size, result).lines[0].get_ydata().min() == result.score
    end = render_plot(fs.plots.convergence, result).lines[0].get_xydata()[-1]
    assert end.tolist() == [result.n_evaluations, result.score]


def test_assessment_plots_match_metrics():
    assessment = fs.assess(BANDS, DATA.X, DATA.y)
    points = render_plot(fs.plots.predicted, assessment).collections[0].get_offsets()
    assert sorted(points.tolist()) == sorted(
        map(list, zip(DATA.y, assessment.predictions, strict=True))
    )
    errors = render_plot(fs.plots.residuals, assessment).collections[0].get_offsets()[:, 1]
    assert errors.mean() == pytest.approx(assessment.bias)
    x, y = render_plot(fs.plots.frequency, assessment).lines[0].get_data()
    np.testing.assert_array_equal(y[::2], assessment.frequency)
    np.testing.assert_array_equal(x[::2] + 12.5, DATA.X.columns)


def test_result_plots_accept_ensembles():
    result = fs.Ensemble([BANDS, attrs.evolve(BANDS, space=fs.Wavelengths(7))]).run(DATA.X, DATA.y)
    widths = np.diff(get_shaded_intervals(render_plot(fs.plots.selection, result)))
    assert widths.sum() == 25 * len(result.subset)
    assert len(render_plot(fs.plots.convergence, result, x="seconds").lines) == 2
    assert len(render_plot(fs.plots.score_by_size, result).lines) == 2
    assert (
        render_plot(fs.plots.frequency, result).lines[0].get_ydata().max() == result.frequency.max()
    )


def test_loadings_and_embedding_match_pca():
    result = attrs.evolve(BANDS, space=fs.PrincipalComponents(4)).adopt(DATA.X, DATA.y)
    pca = PCA(4, svd_solver="full").fit(DATA.X.to_numpy())
    line = render_plot(fs.plots.loadings, result, "PC2").lines[-1]
    np.testing.assert_allclose(line.get_ydata(), pca.components_[1], atol=1e-8)
    points = render_plot(fs.plots.embedding, result, [0, 2]).collections[0].get_offsets()
    np.testing.assert_allclose(points, pca.transform(DATA.X.to_numpy())[:, [0, 2]], atol=1e-8)


def test_ranker_plots_match_scores():
    correlations = DATA.X.corrwith(DATA.y).abs().to_numpy()
    line = render_plot(fs.plots.ranker_scores, DATA.X, DATA.y, "Pearson").lines[0]
    np.testing.assert_allclose(line.get_ydata()[::2], correlations)
    ax = render_plot(fs.plots.ranker_comparison, DATA.X, DATA.y, fs.Pearson(), -correlations)
    assert ax.get_legend().get_texts()[0].get_text() == "rank correlation -1.00"


def test_benchmark_plots_match_summary():
    search = attrs.evolve(BANDS, space=fs.PrincipalComponents(8))
    methods = {
        "_$x_{$": attrs.evolve(search, strategy=fs.GreedySwap(size=3, iterations=4)),
        "all": attrs.evolve(search, strategy="exhaustive"),
        "other problem": BANDS,
    }
    runs = fs.benchmark({"d": DATA}, methods, seeds=range(3), cv=3)
    table = runs.to_frame().groupby("method", sort=False)
    final_values = [line.get_ydata()[-1] for line in render_plot(fs.plots.anytime, runs).lines]
    assert final_values[:-1] == pytest.approx(table.score.median().tolist()[:2])
    final_values = [line.get_ydata()[-1] for line in render_plot(fs.plots.success, runs).lines]
    assert final_values == runs.summary().success_rate.tolist()[:2]
    assert len(render_plot(fs.plots.anytime, runs, like="other problem", x="seconds").lines) == 2
    means = render_plot(fs.plots.held_out_scores, runs).collections[1].get_offsets()[:, 0]
    assert means.tolist() == pytest.approx(sorted(table.held_out.mean()))


def test_labels_are_not_parsed_as_mathtext():
    names = ["$x_{", "$x_{$", r"\$a$^$", "<script>"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 4)), columns=names)
    y = pd.Series(np.where(X["$x_{$"] > 0, "$a_{$", "_b"), name="$y^$")
    search = attrs.evolve(COLUMNS, objective=fs.CVScore(KNeighborsClassifier()))
    assessment = fs.assess(search, X, y)
    numeric = fs.assess(COLUMNS, X, X.sum(axis=1).rename("$y^$"))
    for plot, *arguments in [
        (fs.plots.spectra, X, y),
        (fs.plots.spectra, X, X["$x_{$"]),
        (fs.plots.predicted, assessment),
        (fs.plots.predicted, numeric),
        (fs.plots.frequency, assessment),
        (fs.plots.embedding, assessment.result),
        (fs.plots.ranker_comparison, X, y, [1, 2, 3, 4], [1, 3, 2, 4]),
    ]:
        render_plot(plot, *arguments)
    import matplotlib

    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        render_plot(fs.plots.selection, assessment.result).figure.savefig(svg, format="svg")
    assert all(f">{name}<" in svg.getvalue() for name in names[:3])


def test_unsupported_arguments_raise():
    with pytest.raises(fs.InputError, match=r"fs\.assess"):
        render_plot(fs.plots.predicted, BANDS.adopt(DATA.X, DATA.y))
    with pytest.raises(fs.InputError, match="extracts components"):
        render_plot(fs.plots.loadings, BANDS.adopt(DATA.X, DATA.y))
