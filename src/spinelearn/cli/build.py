"""Save the graph of an edge list that need not fit in memory.

The other commands take OUT as their GRAPH, and leave its edges on the disk. While it is built, the folder of OUT needs
20 bytes for each edge, or 52 with weights.

example:
  spinelearn build edges.txt.gz graph.spl
"""

import argparse
import sys

from spinelearn._utils.parallel import thread_count
from spinelearn.cli import inputs, options, outputs
from spinelearn.cli.progress import progress


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help="an edge list: text, which may be compressed, or Parquet")
    parser.add_argument("output", metavar="OUT", help="the file to write")
    parser.add_argument("-j", "--n-jobs", type=int, metavar="N", help="threads (default: every core)")
    options.add_graph_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from spinelearn.io.chunks import EdgeChunks
    from spinelearn.storage.assembly import assemble

    outputs.refuse_overwriting(arguments.output, arguments.graph)
    chunks = EdgeChunks(arguments.graph, *inputs.edge_list_options(arguments), arguments.graph_format)
    with progress(1) as begin:
        begin("building")
        n_vertices, n_edges = assemble(arguments.output, chunks, thread_count(arguments.n_jobs), from_text=True)
    print(inputs.account_line(arguments.graph, chunks.account), file=sys.stderr)
    print(inputs.account_line(arguments.output, f"{n_vertices:,} vertices, {n_edges:,} edges"), file=sys.stderr)
