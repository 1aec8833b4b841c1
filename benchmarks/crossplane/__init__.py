"""Measures the operator on the CRDs and examples of Crossplane's upjet providers."""
