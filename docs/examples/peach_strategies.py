"""Compare every strategy with the proven optimum on 30 principal components of the peach spectra.

Usage: python peach_strategies.py [peach.csv]. With no file, the data is downloaded.
"""

import sys

import fsearch as fs

peach = fs.read_table(sys.argv[1], target="Brix") if sys.argv[1:] else fs.datasets.fetch_peach()
strategies = {
    "Exhaustive": fs.Exhaustive(each_size=False),
    "Floating forward": fs.Forward(floating=True),
    "Floating backward": fs.Backward(floating=True),
    "GreedySwap": fs.GreedySwap(size=15, iterations=500, prefixes=True),
    "Screened": fs.Screened(fs.Exhaustive(each_size=False), fs.Pearson(), keep=20),
}
for name in ["Forward", "Backward", "BestFirst", "Beam", "Ranked", "RecursiveElimination"]:
    strategies[name] = name
for name in ["Descent", "Annealing", "Tabu", "Genetic", "RandomSearch", "Auto"]:
    strategies[name] = name

methods = fs.grid(spaces=fs.PrincipalComponents(30), objectives=fs.CVRMSE(), strategies=strategies)
runs = fs.benchmark({"peach": peach}, methods, seeds=range(20))
print(runs)
print("Wrote", runs.report("peach_strategies.html"))
fs.plots.success(runs).figure.savefig("peach_strategies.png", dpi=110)
