"""The model language: its IR, tables, builder, binding, lowering and evaluator."""
