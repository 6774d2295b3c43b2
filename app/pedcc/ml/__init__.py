"""The model, usable without the service.

Training needs torch. Prediction needs only NumPy and an encoder, so a gateway never loads torch.
"""
