def local_map(workspace, scene, unit):
    return "", {}, []
