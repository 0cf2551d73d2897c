"""The parts of LumiGen (Niu et al., doi:10.20517/jmi.2025.22), which invents emitters."""
