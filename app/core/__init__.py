"""What every feature stands on: transactions, paging, tokens, the queue and the clean-up."""
