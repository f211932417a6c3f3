# sudo tarn software add tensorboard; sudo tarn app add tensorboard.yaml
version: 1
title: TensorBoard
about: Charts of your training runs.
modules: tensorboard
fields:
  logdir: {label: Directory of runs, default: ~/runs, folder: true}
port: 6006
run: tensorboard --logdir "$logdir" --port 6006
