// Draws the figures of dashboard/charts in the page's theme. plotly.js loads only on a page that has one.

const AXIS = {
  automargin: true,
  gridcolor: "var(--grid)",
  linecolor: "var(--border)",
  zerolinecolor: "var(--border)",
  ticklabelstandoff: 6,
  title: { font: { size: 12 } },
};
const TEMPLATE = {
  layout: {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "var(--muted)" },
    colorway: [1, 2, 3, 4, 5, 6, 7, 8].map((index) => `var(--series-${index})`),
    margin: { l: 8, r: 8, t: 8, b: 8 },
    xaxis: { ...AXIS, showgrid: false },
    yaxis: AXIS,
    hovermode: "closest",
    hoverlabel: { align: "left", bgcolor: "var(--surface)", bordercolor: "var(--border)", font: { color: "var(--text)" } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", font: { color: "var(--text)" } },
    // On a touch screen, dragging must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  },
};
const CONFIG = { displayModeBar: false, responsive: true };
const NARROW = 480;
const LEGEND_LINE = 16;

let plotly;

function loadPlotly() {
  plotly ??= new Promise((resolve, reject) => {
    const src = document.querySelector("[data-plotly]").dataset.plotly;
    document.head.append(Object.assign(document.createElement("script"), { src, onload: resolve, onerror: reject }));
  });
  return plotly;
}

// A copy of `value` with each token, under any key that names a colour, replaced by what it now stands for.
function themed(value, resolve, isColor = false) {
  if (Array.isArray(value)) return value.map((entry) => themed(entry, resolve, isColor));
  if (value && typeof value === "object") {
    return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, themed(entry, resolve, key.includes("color"))]));
  }
  return isColor && String(value).startsWith("var(--") ? resolve(value) : value;
}

function colorResolver(element) {
  const known = new Map();
  return (token) => {
    if (!known.has(token)) {
      element.style.color = token;
      known.set(token, getComputedStyle(element).color);
      element.style.color = "";
    }
    return known.get(token);
  };
}

function addressOf({ points }) {
  const address = points[0]?.customdata;
  return typeof address === "string" && address.startsWith("/r/") ? address : null;
}

function followClicks(chart, plot) {
  plot.on("plotly_hover", (hover) => chart.classList.toggle("pointing", Boolean(addressOf(hover))));
  plot.on("plotly_unhover", () => chart.classList.remove("pointing"));
  plot.on("plotly_click", (click) => {
    const address = addressOf(click);
    if (address) window.open(address, click.event.ctrlKey || click.event.metaKey ? "_blank" : "_self");
  });
}

// On a phone the legend takes a line for each entry, and only half of the runs' two-line labels fit.
function fitNarrow({ data, layout }) {
  if (layout.showlegend) layout.height += LEGEND_LINE * (data.filter((trace) => trace.showlegend !== false).length - 1);
  if (!layout.xaxis?.ticktext?.[0]?.includes("<br>")) return;
  for (const key of ["tickvals", "ticktext"]) layout.xaxis[key] = layout.xaxis[key].filter((_, index) => index % 2 === 0);
}

async function draw(chart) {
  await loadPlotly();
  const plot = chart.querySelector(".plot");
  const figure = JSON.parse(chart.querySelector("script").textContent);
  figure.layout.template = TEMPLATE;
  if (plot.clientWidth < NARROW) fitNarrow(figure);
  for (const trace of figure.data) if (trace.hovertext && !trace.hovertemplate) trace.hoverinfo ??= "text";
  const { data, layout } = themed(figure, colorResolver(chart));
  await Plotly.react(plot, data, layout, CONFIG);
  if (!("drawn" in chart.dataset)) followClicks(chart, plot);
  chart.dataset.drawn = "";
}

const drawAll = (selector) => document.querySelectorAll(selector).forEach(draw);

drawAll(".chart");
document.addEventListener("themechange", () => drawAll(".chart"));
document.addEventListener("htmx:afterSettle", () => drawAll(".chart:not([data-drawn])"));
