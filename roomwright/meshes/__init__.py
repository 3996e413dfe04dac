"""A scene as one graph of nodes, meshes and materials, behind every 3D picture and export.

Start at `scene.scene_graph`. Lengths are metres, with x east, y north and z up.
"""
