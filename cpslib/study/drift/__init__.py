"""What the chapters on drift share: streams, peers, scores and the paper's figures."""
