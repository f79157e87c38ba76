"""A header run by run, with the findings that name it."""

from dashboard import units
from dashboard.charts.compiles import per_unit_chart
from dashboard.charts.figures import Figure, hover, series_style, size_axis
from dashboard.charts.item import stepped
from dashboard.charts.run_axis import MARK_AXIS, RunAxis
from dashboard.models import Finding
from dashboard.queries.headers import HeaderTrends
from dashboard.queries.item import ItemPage
from dashboard.queries.shared.scope import Scope


def read_bytes_chart(scope: Scope, trends: HeaderTrends, name: str, findings: list[Finding]) -> Figure | None:
    points = [
        (at, float(each.total), hover(units.size(each.total), f"in {units.counted(each.units, 'unit')}"))
        for at, each in enumerate(trends.readings[name])
    ]
    if not any(totals := [total for _, total, _ in points]):
        return None
    axis, style = RunAxis([part.run for part in trends.parts]), stepped(series_style(0), "hv")
    line = axis.line("Runs", [*points], lambda at: scope.url("runs", trends.parts[at].run.pk), style)
    return _marked(Figure([line], xaxis=axis.layout(), yaxis=size_axis(totals)), axis, findings, scope)


def parse_time_chart(scope: Scope, page: ItemPage | None, findings: list[Finding]) -> Figure | None:
    if not page or not (figure := per_unit_chart(scope, page)):
        return None
    return _marked(figure, RunAxis([part.run for part in page.sample.parts]), findings, scope)


def _marked(figure: Figure, axis: RunAxis, findings: list[Finding], scope: Scope) -> Figure:
    figure.traces = [*figure.traces, *axis.finding_marks(findings, scope.url)]
    figure.layout.update(yaxis2=MARK_AXIS, showlegend=bool(findings))
    return figure
