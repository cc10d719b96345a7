format_version: 1
tensors: tensors.npz
inputs:
  - name: x
    shape: [2, 5]
    dtype: float32
    queue: x
    steps: [{reshape: [1, 2, 5]}]
    extent: [1, 2, 5]
outputs:
  - name: "y"
    shape: [2, 3]
    dtype: float32
    queue: "y"
    steps: [{reshape: [2, 3]}]
    extent: [1, 2, 3]
constants:  # [queue, array]
  - [project.weight, project.weight]
