"""Predict how Zachary's karate club split, knowing only the sides of its two leaders."""

import matplotlib.pyplot as plt
import networkx as nx

import spinelearn as sl

club = nx.karate_club_graph()
sides = nx.get_node_attributes(club, "club")
leaders = [0, 33]

prediction = sl.label(club, leaders, [sides[leader] for leader in leaders], method="harmonic")
wrong = [member for member, side in zip(club, prediction.labels) if side != sides[member]]

figure, axes = plt.subplots(figsize=(7.5, 4.4), layout="constrained")
places = nx.kamada_kawai_layout(club, weight=None)
places = {member: (y, x) for member, (x, y) in places.items()}
nx.draw_networkx_edges(club, places, edge_color="0.8", ax=axes)
members = nx.draw_networkx_nodes(
    club,
    places,
    node_color=prediction.scores[:, 1],
    node_size=[520 if member in leaders else 170 for member in club],
    edgecolors=["black" if member in wrong else "white" for member in club],
    linewidths=2,
    cmap="coolwarm",
    ax=axes,
)
figure.colorbar(members, label=f"score of the side “{prediction.classes[1]}”", shrink=0.8)
axes.set_title(f"Two labels (large), and {len(wrong)} wrong among the other {len(club) - 2} (ringed)")
axes.set_axis_off()
figure.savefig("karate_club.png")
