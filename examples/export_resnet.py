"""Export timm's ResNet-18 for lookalike index FOLDER --model FILE.onnx.

pip install timm onnxscript
python examples/export_resnet.py resnet18.onnx
"""

import sys

import timm
import torch

# Without its pooling and classifier it gives a feature map, so it can compare regions as well.
model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0, global_pool="")
torch.onnx.export(model.eval(), (torch.zeros(1, 3, 224, 224),), sys.argv[1])
